/* The text and the JSON keys of the findings `imbalance` and `serial-phase`. */
#ifndef PROFINJ_VIEWS_FINDINGS_IMBALANCE_TEXT_H
#define PROFINJ_VIEWS_FINDINGS_IMBALANCE_TEXT_H

#include "analyzer/analyses/diagnose/finding.h"
#include "analyzer/views/render/json.h"

void imbalance_describe(FILE *out, const struct profile *profile, const struct finding *finding);
const char *imbalance_advice(const struct finding *finding);
void imbalance_write_json(const struct profile *profile, const struct imbalance_finding *split,
                          struct json *json);

#endif
