/* What the files of the heap observer share. */
#ifndef PROFINJ_ANALYSES_MEMORY_HEAP_STATE_H
#define PROFINJ_ANALYSES_MEMORY_HEAP_STATE_H

#include "analyzer/analyses/memory/block_table.h"
#include "analyzer/analyses/memory/heap.h"
#include "analyzer/analyses/memory/peak_noise.h"

enum heap_phase {
    HEAP_BEFORE_WINDOW,
    HEAP_IN_WINDOW,
    HEAP_AFTER_WINDOW,
};

/* The site that a stack last allocated for. */
struct recent_site {
    uint32_t thread;
    uint32_t region;
    uint32_t id; /* 1 + its index, or 0 */
};

/* All that starts afresh with each process. */
struct heap_process {
    struct profile_process *process;
    bool follows_blocks; /* someone needs to know which are live */
    struct block_table blocks;
    struct range_map mappings; /* each value points to a mapping of heap_mappings.c */
    uint32_t *last_freed;      /* by thread: a block, kept in case its realloc fails, or 0 */

    struct heap_site *sites;
    size_t site_count;
    size_t site_capacity;
    struct id_map site_ids;
    struct recent_site *recent_sites; /* by stack */

    enum heap_phase phase;
    uint64_t time_slice_ns;     /* when the moment at hand began */
    uint64_t time_slice_end_ns; /* no phase ends before it */
    uint32_t *active_sites;     /* the sites with `has_activity` */
    size_t active_sites_count;
    size_t active_sites_capacity;

    double live_bytes;
    double peak_bytes;
    uint64_t peak_ns;
    uint32_t epoch; /* counts new peaks; a block with a lower one was live at the latest */
    double certain_peak_bytes; /* of a sampled heap: the most in blocks that are always recorded */
    struct peak_noise noise;
};

struct heap_listeners {
    struct heap_listener *items;
    size_t count;
    size_t capacity;
};

struct heap {
    struct loader *loader;
    struct profile *profile;
    struct heap_listeners of_large_begins;
    struct heap_listeners of_large_ends;
    struct heap_listeners of_small_begins;
    struct heap_listeners of_small_ends;
    struct heap_listeners of_activity;
    struct heap_process now;
};

static inline void heap_mark_peak(struct heap_process *now, uint64_t time_ns)
{
    now->peak_bytes = now->live_bytes;
    now->peak_ns = time_ns;
    now->epoch++;
    peak_noise_mark(&now->noise);
}

static inline void heap_tell_begin(const struct heap_listeners *listeners,
                                   const struct block *block)
{
    for (size_t i = 0; i < listeners->count; i++)
        listeners->items[i].begin(listeners->items[i].state, block);
}

static inline void heap_tell_end(const struct heap_listeners *listeners, const struct block *block,
                                 uint64_t time_ns)
{
    for (size_t i = 0; i < listeners->count; i++)
        listeners->items[i].end(listeners->items[i].state, block, time_ns);
}

/* heap_blocks.c */
void heap_take_record(void *state, const struct record *record);
/* Returns the index of a site, which is made if need be. */
uint32_t heap_site_of(struct heap *heap, const struct sample_context *context);

/* heap_time_slices.c */
/* Ends the moment at hand. Enters or leaves the query's window, if it does so before this time. */
void heap_pass_time(struct heap *heap, uint64_t time_ns);
void heap_forget_recent_sites(struct heap_process *now);
void heap_start_activity(struct heap_process *now, struct heap_site *site);

/* heap_mappings.c */
void heap_mappings_record(struct heap *heap, const struct record *record);
void heap_mappings_end(struct heap *heap);
const struct block *heap_mapping_at(const struct heap *heap, uint64_t address);

/* heap_metrics.c */
void heap_add_live_and_peak(struct heap *heap);
void heap_add_site_totals(struct heap *heap);

#endif
