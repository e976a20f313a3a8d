/*
 * For PROFINJ_HEAP=auto: what a thread's samples of small blocks may cost. A budget earns 1% of the
 * thread's CPU time. Its level rises while it is overspent, and falls when there is time to spare.
 */
#ifndef PROFINJ_SOURCES_HEAP_BUDGET_H
#define PROFINJ_SOURCES_HEAP_BUDGET_H

#include "preload/common/records.h"
#include "preload/sys/clock.h"

enum {
    BUDGET_DIVISOR = 100,
    /* Above level 0, the level changes when the debt has moved by this much. */
    BUDGET_STEP_NS = 500000,
    /* A sample that seems to take longer was probably preempted. */
    BUDGET_MAX_SAMPLE_NS = 250000,
};

struct heap_budget {
    int64_t allowance_ns; /* what it may spend beyond its share */
    unsigned level;       /* up to DUMP_MAX_DOUBLINGS */
    int64_t debt_ns;
};

static inline void heap_budget_earn(struct heap_budget *budget, uint64_t cpu_ns)
{
    budget->debt_ns = MAX(budget->debt_ns - (int64_t)(cpu_ns / BUDGET_DIVISOR), 0);
    if (budget->level &&
        budget->debt_ns + BUDGET_STEP_NS <= budget->allowance_ns - BUDGET_STEP_NS) {
        budget->level--;
        budget->debt_ns += BUDGET_STEP_NS;
    }
}

static inline void heap_budget_spend(struct heap_budget *budget, uint64_t ns)
{
    budget->debt_ns += (int64_t)MIN(ns, BUDGET_MAX_SAMPLE_NS);
    if (budget->debt_ns >= budget->allowance_ns) {
        budget->level += budget->level < DUMP_MAX_DOUBLINGS;
        budget->debt_ns = budget->allowance_ns - BUDGET_STEP_NS;
    }
}

#endif
