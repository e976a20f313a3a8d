/* For each source line, what it cost in the allocator and in the kernel. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_LINE_COSTS_H
#define PROFINJ_ANALYSES_DIAGNOSE_LINE_COSTS_H

#include "analyzer/profile/profile.h"

/* The CPU time in the allocator or the kernel that one line caused. */
struct line_cost {
    const struct frame *frame;
    struct weight allocator;
    double allocator_user_ns;
    struct weight system_calls; /* outside the allocator */
    enum node_id call_stack;    /* the stack with the most time in system calls */
    double call_stack_ns;
    double call_faults; /* page faults inside those system calls */
    double faults;      /* in memory that it allocated */
    double fault_variance;
    double untouched; /* bytes of that memory that never became resident */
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

#endif
