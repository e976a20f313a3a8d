/*
 * For PROFINJ_HEAP=auto: a thread's samples of small blocks may take 1% of its CPU time. Beyond
 * that its period doubles, and it halves again when there is time to spare.
 */
#ifndef PROFINJ_SOURCES_HEAP_BUDGET_H
#define PROFINJ_SOURCES_HEAP_BUDGET_H

#include "preload/common/records.h"
#include "preload/sys/clock.h"

enum {
    BUDGET_DIVISOR = 100,
    /* What a thread may spend beyond its share, such as on code that is unwound the first time. */
    BUDGET_ALLOWANCE_NS = 5000000,
    /* Once the period is longer, it changes when the debt has moved by this much. */
    BUDGET_STEP_NS = 500000,
    /* A sample that seems to take longer was probably preempted. */
    BUDGET_MAX_SAMPLE_NS = 250000,
};

/* Starts as all zero. */
struct heap_budget {
    int64_t debt_ns;
    unsigned doublings; /* of the period, for the next gap that is drawn */
};

static inline void heap_budget_earn(struct heap_budget *budget, uint64_t cpu_ns)
{
    budget->debt_ns = MAX(budget->debt_ns - (int64_t)(cpu_ns / BUDGET_DIVISOR), 0);
}

static inline void heap_budget_spend(struct heap_budget *budget, uint64_t ns)
{
    const int64_t middle = BUDGET_ALLOWANCE_NS - BUDGET_STEP_NS;
    budget->debt_ns += (int64_t)MIN(ns, BUDGET_MAX_SAMPLE_NS);
    if (budget->debt_ns >= BUDGET_ALLOWANCE_NS) {
        budget->doublings += budget->doublings < DUMP_MAX_DOUBLINGS;
        budget->debt_ns = middle;
    } else if (budget->doublings && budget->debt_ns <= middle - BUDGET_STEP_NS) {
        budget->doublings--;
        budget->debt_ns += BUDGET_STEP_NS;
    }
}

#endif
