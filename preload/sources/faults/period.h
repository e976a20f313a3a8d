/*
 * The number of faults between two samples. A signal costs as much as ten faults, so the period
 * grows with the count: the first faults are seen closely, and a flood of them cheaply. It is a
 * prime that changes now and then, as a fixed one falls in step with loops. Runs in the handler.
 */
#ifndef PROFINJ_SOURCES_FAULTS_PERIOD_H
#define PROFINJ_SOURCES_FAULTS_PERIOD_H

#include "preload/thread/perf.h"

struct fault_period {
    uint64_t least;         /* of the automatic period */
    uint64_t next_change;   /* a count of faults */
    uint64_t changed_count; /* at the last change */
    uint64_t changed_ns;    /* the same on the thread's clock */
    bool is_sparse;         /* the faults before it took little of the time */
};

uint64_t fault_period_first(struct fault_period *period, struct thread *thread, bool is_major);

/* Gives an event that has counted this many faults a new period, if it is time for one. */
void fault_period_vary(struct fault_period *period, struct thread *thread,
                       const struct perf_event *event, uint64_t count);

#endif
