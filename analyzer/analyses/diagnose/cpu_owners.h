/* The metric cpu-owners: CPU time by the stack that allocated the memory being accessed. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_CPU_OWNERS_H
#define PROFINJ_ANALYSES_DIAGNOSE_CPU_OWNERS_H

#include "analyzer/analyses/diagnose/register_sample.h"

extern const struct observer cpu_owners_observer;

/* The register samples of all processes. None if the observer did not run. */
const struct register_sample *cpu_owners_register_samples(const struct profile *profile,
                                                          size_t *count);

#endif
