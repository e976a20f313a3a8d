/*
 * What is wrong with a run, and where:
 *
 *     diagnose_prepare(&query);
 *     ... load the profile ...
 *     struct findings findings;
 *     findings_init(profile, &findings);
 *
 * docs/diagnose.md gives the method and the thresholds.
 */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_DIAGNOSE_H
#define PROFINJ_ANALYSES_DIAGNOSE_DIAGNOSE_H

#include "analyzer/analyses/diagnose/finding.h"

/* Adds the metrics and observers that findings come from. */
void diagnose_prepare(struct query *query);

/* The costliest comes first. There may be none. */
void findings_init(const struct profile *profile, struct findings *findings);

#endif
