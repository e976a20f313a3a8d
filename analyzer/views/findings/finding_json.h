/* Findings as JSON. docs/commands/findings.md lists the keys. */
#ifndef PROFINJ_VIEWS_FINDINGS_FINDING_JSON_H
#define PROFINJ_VIEWS_FINDINGS_FINDING_JSON_H

#include "analyzer/analyses/diagnose/finding.h"
#include "analyzer/views/render/json.h"

/* Writes one element of an array. */
void finding_write_json(const struct profile *profile, const struct finding *finding,
                        struct json *json);

#endif
