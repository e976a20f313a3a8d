/* A finding as text: its title, its evidence in sentences, and the advice. */
#ifndef PROFINJ_VIEWS_FINDINGS_FINDING_TEXT_H
#define PROFINJ_VIEWS_FINDINGS_FINDING_TEXT_H

#include "analyzer/analyses/diagnose/finding.h"

/* "stride" */
const char *finding_kind_name(const struct finding *finding);

/* What its share is a share of: "CPU", "memory", "wall time" or "elapsed time". */
const char *finding_share_of(const struct finding *finding);

/* "image.cc:24  blur  54% of CPU". Free it. */
char *finding_title(const struct profile *profile, const struct finding *finding);

/* What was measured, in whole sentences. Free it. */
char *finding_description(const struct profile *profile, const struct finding *finding);

/* One sentence on what to change. */
const char *finding_advice(const struct finding *finding);

#endif
