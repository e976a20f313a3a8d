/*
 * An allocation site: the blocks and mappings that one stack allocated in one thread and region.
 * A site that allocates both inside and outside the query's time window is split in two.
 * Counts and bytes are estimates, scaled up from the recorded blocks.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_SITE_H
#define PROFINJ_ANALYSES_MEMORY_SITE_H

#include "analyzer/analyses/memory/block.h"
#include "analyzer/base/histogram.h"

/* Allocations and frees over some span of time. */
struct site_activity {
    uint64_t recorded; /* allocations in the dump */
    double count;
    double bytes;
    double resized; /* the part of `count` that came from realloc or mremap */
    uint64_t largest;
    double freed;
    double freed_bytes;
    double lifetime_ns; /* summed over the freed blocks */
};

/* `count` and `bytes` are what the block stands for. */
static inline void site_activity_add_allocation(struct site_activity *activity,
                                                const struct block *block, double count,
                                                double bytes)
{
    activity->recorded++;
    activity->count += count;
    activity->bytes += bytes;
    if (block->flags & BLOCK_RESIZED)
        activity->resized += count;
    if (block->size > activity->largest)
        activity->largest = block->size;
}

static inline void site_activity_add_free(struct site_activity *activity, const struct block *block,
                                          uint64_t time_ns, double count, double bytes)
{
    activity->freed += count;
    activity->freed_bytes += bytes;
    activity->lifetime_ns += count * (double)(int64_t)(time_ns - block->context.time_ns);
}

struct site_stats {
    /* Of the blocks allocated in the query's window. One that is never freed lives until exit. */
    struct histogram sizes;
    struct histogram lifetimes; /* ns */
    double growth;              /* live bytes at the window's end, minus those at its start */
};

struct heap_site {
    struct site_activity activity; /* of its small blocks, in the current time slice */
    struct weight bytes;
    struct weight count;
    struct weight temporary;
    /* These two are final once the window has ended. */
    struct weight live;
    struct weight peak; /* until then: what was live at peak `peak_epoch`, and was freed since */
    struct weight in_pools; /* negative: what pools have taken of its live blocks */
    uint32_t peak_epoch;
    bool is_in_window;
    bool has_activity;
    struct sample_context context; /* of its first block */

    struct site_stats stats; /* filled in by site_stats_observer */
    struct weight untouched; /* by residency_observer: measured in its watched blocks */
    double unwatched_bytes;  /* likewise */
};

/* The sites of the process being replayed, indexed by `block.site`. */
struct heap_sites {
    struct heap_site *items;
    size_t count;
    size_t capacity;
};

#endif
