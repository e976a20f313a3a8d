/*
 * The number of faults between two samples. A signal costs as much as ten faults, so the period
 * grows with the count: the first faults are sampled densely, and a flood of them cheaply. It is a
 * prime that changes now and then, to avoid aliasing with loops. Runs in the signal handler.
 */
#ifndef PROFINJ_SOURCES_FAULTS_PERIOD_H
#define PROFINJ_SOURCES_FAULTS_PERIOD_H

#include "preload/thread/perf.h"

struct fault_period {
    uint64_t minimum;       /* of the automatic period */
    uint64_t next_change;   /* the fault count at which to change it */
    uint64_t changed_count; /* at the last change */
    uint64_t changed_ns;    /* the thread's CPU time then */
    bool is_sparse;         /* the faults before that change were far apart */
};

uint64_t fault_period_first(struct fault_period *period, struct thread *thread, bool is_major);

/* Gives an event that has counted this many faults a new period, if it is time for one. */
void fault_period_vary(struct fault_period *period, struct thread *thread,
                       const struct perf_event *event, uint64_t count);

#endif
