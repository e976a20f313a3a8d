/* The detectors. Each looks for one kind of finding, or for two kinds with the same evidence. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_DETECTORS_H
#define PROFINJ_ANALYSES_DIAGNOSE_DETECTORS_H

#include "analyzer/analyses/diagnose/finding.h"

/* A finding needs at least this share of the CPU time, and this many samples. */
#define MIN_SHARE 0.10
enum {
    MIN_GROWTH_BYTES = 4 << 20,
    MIN_SAMPLES = 12,
    MIN_LONG_CALLS_NS = 200000000,
};

/* A system call takes one sample at most, however long it runs. */
static inline bool is_enough_kernel_time(struct weight weight)
{
    return weight.samples >= MIN_SAMPLES || weight.value >= MIN_LONG_CALLS_NS;
}

/*
 * findings_init() runs them in this order, since a later one skips what an earlier one explained.
 */
void detect_slow_loops(const struct profile *profile, const struct line_costs *costs,
                       struct findings *findings);
void detect_refault(const struct profile *profile, const struct line_costs *costs,
                    struct findings *findings);
void detect_churn(const struct profile *profile, const struct line_costs *costs,
                  struct findings *findings);
void detect_kernel(const struct profile *profile, const struct line_costs *costs,
                   struct findings *findings);
void detect_untouched(const struct profile *profile, const struct line_costs *costs,
                      struct findings *findings);
void detect_growth(const struct profile *profile, struct findings *findings);
void detect_waiting(const struct profile *profile, const struct line_costs *costs,
                    struct findings *findings);
void detect_imbalance(const struct profile *profile, struct findings *findings);
void detect_contention(const struct profile *profile, struct findings *findings);

#endif
