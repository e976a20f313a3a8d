/* Each of these looks for one kind of finding, or two that share their evidence. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_DETECTORS_H
#define PROFINJ_ANALYSES_DIAGNOSE_DETECTORS_H

#include "analyzer/analyses/diagnose/finding.h"

/* Less than this much of the CPU time, or than this many samples, is never a finding. */
#define MIN_SHARE 0.10
enum {
    MIN_SAMPLES = 12,
    MIN_LONG_CALLS_NS = 200000000,
};

/* A system call takes one sample at most, however long it runs. */
static inline bool is_enough_kernel_time(struct weight weight)
{
    return weight.samples >= MIN_SAMPLES || weight.value >= MIN_LONG_CALLS_NS;
}

/* They run in this order: a later one leaves alone what an earlier one has explained. */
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

#endif
