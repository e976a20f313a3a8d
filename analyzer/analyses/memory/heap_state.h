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

/* What the kernel says of the process's memory, in bytes. */
struct heap_resident {
    uint64_t peak;
    uint64_t least_files; /* resident in files and shared memory, at any status */
    double ceiling;       /* the most that the heap can have had resident; 0 if unknown */
    double break_bytes;   /* that the program itself took with sbrk */

    /* Over the RSS snapshots: private memory that is the allocator's, and that is not. */
    bool has_snapshot;
    double most_seen;
    double most_unseen;
    double inherited; /* at a fork, and so not counted as unseen */
    bool is_static_data;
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
    double small_bytes; /* in sampled blocks below a page, which are resident */
    double small_bytes_at_peak;
    struct heap_resident resident;

    bool has_pools;
    double pool_bytes; /* that pools have taken from their chunks */
    double pool_bytes_at_peak;
    struct range_map chunk_rests; /* by a chunk's address: its allocated bytes not yet taken */
};

struct heap {
    struct loader *loader;
    struct profile *profile;
    struct subscribers subscribers[MEMORY_EVENT_KINDS];
    struct heap_process now;
    struct block found; /* what heap_block_at() and heap_block_near() return */
    struct heap_caveats caveats;
};

static inline void heap_mark_peak(struct heap_process *now, uint64_t time_ns)
{
    now->peak_bytes = now->live_bytes;
    now->peak_ns = time_ns;
    now->small_bytes_at_peak = now->small_bytes;
    now->pool_bytes_at_peak = now->pool_bytes;
    now->epoch++;
    peak_noise_mark(&now->noise);
}

static inline void heap_publish(const struct heap *heap, enum memory_event_kind kind,
                                const struct block *block, uint64_t time_ns)
{
    memory_publish(&heap->subscribers[kind],
                   (struct memory_event){.block = block, .time_ns = time_ns});
}

/* heap_pools.c */
/* Both fill in `chunk`, for a block of a pool. The second is for one that is new. */
void heap_pools_find_chunk(struct heap_process *now, struct block *block);
void heap_pools_allocate(struct heap *heap, struct block *block);
/* Ends the blocks of pools in memory that is about to be freed or unmapped. */
void heap_pools_end_within(struct heap *heap, uint64_t address, uint64_t size, uint64_t time_ns);

/* The block in a slot. `is_plain` promises that it was not sampled, and is in no chunk. */
static inline __attribute__((always_inline)) struct block heap_block_in(struct heap_process *now,
                                                                        uint32_t id, bool is_plain)
{
    const struct block_slot *slot = &now->blocks.slots[id];
    struct block block = {
        .context = now->sites.items[slot->site].context,
        .address = slot->address,
        .size = block_table_size(&now->blocks, id),
        .chance = is_plain ? 1 : block_table_chance(&now->blocks, id),
        .flags = slot->flags_and_size & ~SLOT_SIZE_MASK,
        .site = slot->site,
        .epoch = slot->epoch,
    };
    block.context.time_ns = slot->time_ns;
    /* If its address were taken, returning the block would be a copy through memory, which stalls.
     */
    if (!is_plain && block.flags & BLOCK_IN_CHUNK) {
        struct block in_chunk = block;
        heap_pools_find_chunk(now, &in_chunk);
        block.chunk = in_chunk.chunk;
    }
    return block;
}

/* heap_resident.c */
void heap_resident_record(struct heap_process *now, const struct record *record);
void heap_resident_end(struct heap *heap);

/* heap_blocks.c */
/* Ends a live block whose free was not recorded. */
void heap_end_unfreed_block(struct heap *heap, uint32_t id, uint64_t time_ns);
void heap_take_record(void *state, const struct record *record);
/* Returns the index of a site, and creates the site if needed. */
uint32_t heap_site_of(struct heap *heap, const struct sample_context *context);

/* heap_time_slices.c */
/* Ends the current time slice, and opens or closes the query's window if `time_ns` is past it. */
void heap_advance(struct heap *heap, uint64_t time_ns);
void heap_forget_recent_sites(struct heap_process *now);
void heap_start_activity(struct heap_process *now, struct heap_site *site);

/* heap_mappings.c */
void heap_repeats_record(struct heap *heap, const struct record *record);
void heap_mappings_record(struct heap *heap, const struct record *record);
void heap_mappings_end(struct heap *heap);
const struct block *heap_mapping_at(const struct heap *heap, uint64_t address);

/* heap_metrics.c */
void heap_add_live_and_peak(struct heap *heap);
void heap_add_site_totals(struct heap *heap);

#endif
