/*
 * A process's last phase: the lines that it reaches only after it has left, for good, all those of
 * the first half of its life. A program that builds data and then uses it has one. A loop that
 * leaks until the program ends has none.
 */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_LAST_PHASE_H
#define PROFINJ_ANALYSES_DIAGNOSE_LAST_PHASE_H

#include "analyzer/profile/observer.h"

extern const struct observer last_phase_observer;

/* Its CPU samples in user mode, apart from those that free memory. */
struct weight last_phase_weight(const struct profile *profile,
                                const struct profile_process *process);

#endif
