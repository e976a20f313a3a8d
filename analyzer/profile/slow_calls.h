/*
 * --slower-than: the spans of time in which each thread of one process was in a slow call.
 *
 * A call that was slow only because it was preempted is left out, except from wall time. The tick
 * that preempted it also sampled it, so these calls would hold nearly all of a thread's samples.
 */
#ifndef PROFINJ_PROFILE_SLOW_CALLS_H
#define PROFINJ_PROFILE_SLOW_CALLS_H

#include "analyzer/dump/record.h"

struct slow_call {
    uint32_t thread;
    uint64_t start_ns;
    uint64_t end_ns;
};

struct slow_calls {
    struct slow_call *items; /* by thread and time; they do not overlap */
    size_t count;
    size_t capacity;
};

struct loader;

/* Fills loader.slow_calls for the process being replayed, whose regions must be defined. */
void slow_calls_read(struct loader *loader);

/* The index of the first call that ends at or after this time, or is of a later thread. */
size_t slow_calls_search(const struct slow_calls *calls, uint32_t thread, uint64_t time_ns);

bool slow_calls_contain(const struct slow_calls *calls, const struct sample_context *context);

#endif
