/* Private to the files of the heap observer. */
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

/* Caches the site of a stack's latest allocation. */
struct recent_site {
    uint32_t thread;
    uint32_t region;
    uint32_t id; /* 1 + its index, or 0 */
};

/* The state of the process being replayed. */
struct heap_process {
    struct profile_process *process;
    bool tracks_live_blocks; /* false if frees can be skipped */
    struct block_table blocks;
    struct range_map mappings; /* each value points to a mapping of heap_mappings.c */
    uint32_t *last_freed;      /* by thread: a block, kept in case its realloc fails, or 0 */

    struct heap_sites sites;
    struct id_map site_ids;
    struct recent_site *recent_sites; /* by stack */

    enum heap_phase phase;
    uint64_t time_slice_ns;     /* when the current time slice began */
    uint64_t time_slice_end_ns; /* the phase does not change before it */
    uint32_t *active_sites;     /* the sites with `has_activity` */
    size_t active_sites_count;
    size_t active_sites_capacity;

    double live_bytes;
    double peak_bytes;
    uint64_t peak_ns;
    uint32_t epoch; /* counts new peaks; a live block with a lower epoch was part of the latest */
    double certain_peak_bytes; /* in sampled mode: the peak of the always recorded blocks */
    struct peak_noise noise;
};

struct heap {
    struct loader *loader;
    struct profile *profile;
    struct subscribers subscribers[MEMORY_EVENT_KINDS];
    struct heap_process now;
};

static inline void heap_mark_peak(struct heap_process *now, uint64_t time_ns)
{
    now->peak_bytes = now->live_bytes;
    now->peak_ns = time_ns;
    now->epoch++;
    peak_noise_mark(&now->noise);
}

static inline void heap_publish(const struct heap *heap, enum memory_event_kind kind,
                                const struct block *block, uint64_t time_ns)
{
    memory_publish(&heap->subscribers[kind],
                   (struct memory_event){.block = block, .time_ns = time_ns});
}

/* heap_blocks.c */
void heap_take_record(void *state, const struct record *record);
/* Returns the index of a site, and creates the site if needed. */
uint32_t heap_site_of(struct heap *heap, const struct sample_context *context);

/* heap_time_slices.c */
/* Ends the current time slice, and opens or closes the query's window if `time_ns` is past it. */
void heap_advance(struct heap *heap, uint64_t time_ns);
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
