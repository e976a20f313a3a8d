/*
 * Chooses the small blocks to record. Sample points lie at exponentially distributed gaps in the
 * bytes that a thread allocates, and a block that holds one is sampled. Call these in the profiler.
 *
 * Under PROFINJ_HEAP=auto two budgets double the period. One is for time, and applies to all sites.
 * The other is for the size of the dump, and applies to the busiest sites first, so that a slow
 * leak keeps its samples beside much churn. Both depend only on the past, so estimates stay
 * unbiased.
 */
#ifndef PROFINJ_SOURCES_HEAP_SAMPLER_H
#define PROFINJ_SOURCES_HEAP_SAMPLER_H

#include "preload/sources/heap/budget.h"
#include "preload/thread/thread.h"

struct heap_sampler {
    uint64_t gap_after_countdown; /* bytes from the end of heap_counter's to the next point */
    unsigned doublings;           /* of the period that the gap was drawn with */
    struct heap_budget time;
    struct heap_budget size;
};

struct heap_sample {
    uint64_t rest; /* the bytes of the block after its first point */
    unsigned doublings;
};

/* Draws the first gap. The countdown stays within `limit`, so that a larger block is always due. */
void heap_sampler_begin(struct heap_sampler *sampler, struct thread *thread, uint64_t limit);

/* Passes over a block below that limit, and returns whether it is sampled. */
bool heap_sampler_takes(struct heap_sampler *sampler, struct thread *thread, size_t size,
                        uint64_t limit, struct heap_sample *sample);

/* Whether the dump has room for a sample of this site. It may double the sample's period. */
bool heap_sampler_keeps(struct heap_sampler *sampler, struct thread *thread, uint32_t stack,
                        struct heap_sample *sample);

#endif
