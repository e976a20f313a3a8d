/* Shares out the CPU samples among the probes, which gives the metric cpu-owners. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_CPU_OWNERS_H
#define PROFINJ_ANALYSES_DIAGNOSE_CPU_OWNERS_H

#include "analyzer/analyses/diagnose/register_sample.h"

extern const struct observer cpu_owners_observer;

/* Of all processes, where the observer ran. */
const struct register_sample *cpu_owners_register_samples(const struct profile *profile,
                                                          size_t *count);

#endif
