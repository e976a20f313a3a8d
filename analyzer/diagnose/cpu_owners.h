/* Shares out the CPU samples among the probes, which gives the metric cpu-owners. */
#ifndef PROFINJ_DIAGNOSE_CPU_OWNERS_H
#define PROFINJ_DIAGNOSE_CPU_OWNERS_H

#include "analyzer/diagnose/probe.h"

extern const struct observer cpu_owners_observer;

/* Of all processes, where the observer ran. */
const struct probe *cpu_owners_probes(const struct profile *profile, size_t *count);

#endif
