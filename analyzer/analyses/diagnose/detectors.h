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

/* The CPU time in the allocator or the kernel that one line caused. */
struct line_cost {
    const struct frame *frame;
    struct weight allocator;
    double allocator_user_ns;
    struct weight system_calls; /* outside the allocator */
    uint32_t call_stack;        /* the heaviest of those, in profile.nodes */
    double call_stack_ns;
    double call_faults; /* taken inside them */
    double faults;      /* in memory that it allocated */
    double untouched;   /* bytes of that memory */
};

struct line_costs {
    struct line_cost *lines;
    size_t count;
    size_t capacity;
    double cpu_ns;              /* without the profiler's own */
    uint64_t recording_samples; /* in the profiler, at lines that allocate */
    double faults;
    struct weight paging; /* kernel time in page faults, and in calls that map or unmap */
};

void line_costs_init(const struct profile *profile, struct line_costs *costs);
void line_costs_deinit(struct line_costs *costs);

/* The C library's name for the call that a stack is in, as "read". */
const char *stack_call_name(const struct profile *profile, uint32_t stack);

/* "read", or "write (through fflush)". Free it. */
char *stack_call_description(const struct profile *profile, uint32_t stack);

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

/* The finding has a frame. */
void add_event_evidence(const struct profile *profile, struct finding *finding);

#endif
