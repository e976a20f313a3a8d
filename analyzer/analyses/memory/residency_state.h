/* What the files of the residency observer share. */
#ifndef PROFINJ_ANALYSES_MEMORY_RESIDENCY_STATE_H
#define PROFINJ_ANALYSES_MEMORY_RESIDENCY_STATE_H

#include "analyzer/analyses/memory/heap.h"
#include "analyzer/analyses/memory/residency.h"
#include "analyzer/base/range_map.h"

/* Estimates over the live watched ranges, in bytes. */
struct watched_totals {
    double absent_from_blocks;
    double in_private_mappings;
    double in_shared_mappings;
    double in_break; /* the part of the private ones that sbrk gave */
};

/* resident_peak.c: splits a resident size, given what was live at the time. */
struct resident_peak resident_split(const struct rss_snapshot_record *rss_snapshot,
                                    double heap_bytes, const struct watched_totals *watched);

/* untouched.c: sums up one process's blocks as they end. Starts as all zero. */
struct untouched {
    struct untouched_site *sites; /* beside heap_sites() */
    size_t site_capacity;
    struct untouched_ratio *ratios; /* by stack */
    size_t ratio_capacity;
};

/* Whether the library watches blocks like this one. */
static inline bool block_is_watchable(const struct block *block)
{
    return block_is_large(block) && !(block->flags & DUMP_MAP_FILE);
}

/* `size` bytes of a block have ended: watched, with that weight, or else not watched. */
void untouched_add_watched(struct untouched *untouched, const struct block *block, uint64_t size,
                           double resident, double weight);
void untouched_add_unwatched(struct untouched *untouched, const struct block *block, uint64_t size);

/* Adds the weights to the profile, and starts afresh. */
void untouched_flush(struct untouched *untouched, const struct heap *heap, struct loader *loader);

/* Over the watched ranges of one stack, each by its weight. */
struct growth_rate {
    double bytes;
    double pages;
    double span_pages;
};

struct residency {
    struct loader *loader;
    struct profile *profile;
    struct heap *heap;
    struct growth_listener listener;
    struct resident_peak highest;

    /* Of the process being replayed. */
    struct range_map watches; /* each value points to a watch */
    struct watched_totals totals;
    struct growth_rate *rates; /* by stack */
    uint64_t rss_snapshot_ns;  /* of the last */
    struct untouched untouched;
    struct resident_peak peak;
    double absent_at_end; /* bytes of the watches that were never released */
};

/* watches.c */
void watches_read(struct residency *residency, const struct resident_record *record);
void watches_end_block(void *state, const struct block *block, uint64_t time_ns);
void watches_clear(struct residency *residency);

#endif
