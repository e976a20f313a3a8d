/* Private to the files of the residency observer. */
#ifndef PROFINJ_ANALYSES_MEMORY_RESIDENCY_STATE_H
#define PROFINJ_ANALYSES_MEMORY_RESIDENCY_STATE_H

#include "analyzer/analyses/memory/heap.h"
#include "analyzer/analyses/memory/residency.h"
#include "analyzer/base/range_map.h"

/* Estimates over the live watched ranges, in bytes. */
struct watched_totals {
    double untouched_in_blocks;
    double in_private_mappings;
    double in_shared_mappings;
    double in_break; /* the part of the private ones that sbrk gave */
};

/* Whether the library watches blocks like this one. */
static inline bool block_is_watchable(const struct block *block)
{
    return block_is_large(block) && !(block->flags & DUMP_MAP_FILE);
}

/* Sums over one stack's watched ranges, each by its weight. They predict its unwatched ones. */
struct watch_sums {
    /* Of the ranges that began. */
    double bytes;
    double pages; /* that became resident */
    double span_pages;
    /* Of those that ended, with w their bytes and x their untouched share. */
    double ended_bytes; /* w */
    double untouched;   /* w x */
    double squares[3];  /* w^2, w^2 x and w^2 x^2 */
};

struct residency {
    struct loader *loader;
    struct profile *profile;
    struct heap *heap;
    struct resident_peak highest;
    bool is_stale;

    /* Of the process being replayed. */
    struct range_map watches; /* each value points to a watch */
    struct watched_totals totals;
    struct watch_sums *sums;  /* by stack */
    uint64_t rss_snapshot_ns; /* of the last */
    struct resident_peak peak;
    double untouched_at_exit; /* bytes, in watched ranges that were never released */
};

/* watches.c */
void watches_read(struct residency *residency, const struct resident_record *record);
void watches_end_block(void *state, struct memory_event event);
void watches_clear(struct residency *residency);

/* untouched.c. The first two take `size` bytes of a block that ended. */
void untouched_add_watched(struct residency *residency, const struct block *block, uint64_t size,
                           double resident, double weight);
void untouched_add_unwatched(struct residency *residency, const struct block *block, uint64_t size);
void untouched_add_to_profile(const struct residency *residency);

#endif
