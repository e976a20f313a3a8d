#include "analyzer/analyses/memory/heap_state.h"
#include "analyzer/base/alloc.h"

/* A neighbour further away than this many sampling periods says nothing about an address. */
enum {
    NEIGHBOUR_PERIODS = 4
};

static void heap_deinit_process(struct heap_process *now)
{
    block_table_deinit(&now->blocks);
    id_map_deinit(&now->site_ids);
    free(now->last_freed);
    free(now->sites);
    free(now->recent_sites);
    free(now->active_sites);
}

static void heap_begin(void *state, struct profile_process *process)
{
    struct heap *heap = state;
    heap_deinit_process(&heap->now);
    uint32_t of_lives = METRIC_BIT(METRIC_PEAK) | METRIC_BIT(METRIC_LIVE) | METRIC_BIT(METRIC_TEMP);
    heap->now = (struct heap_process){
        .process = process,
        .follows_blocks = heap->profile->gathered & of_lives ||
                          loader_observer_is_needed(heap->loader, &heap_observer),
        .last_freed = xcalloc(process->dump->thread_count, sizeof(uint32_t)),
    };
    block_table_init(&heap->now.blocks, process->dump->header.heap_period == 0);
    heap_forget_recent_sites(&heap->now);
}

static void heap_end(void *state, struct profile_process *process)
{
    struct heap *heap = state;
    struct heap_process *now = &heap->now;
    heap_pass_time(heap, process->end_ns);
    if (now->phase == HEAP_IN_WINDOW)
        heap_add_live_and_peak(heap);
    if (!heap->profile->bucket_ns)
        heap_add_site_totals(heap);

    for (uint32_t id = 1; heap->of_large_ends.count && id < now->blocks.count; id++) {
        struct block *block = &now->blocks.blocks[id];
        block->flags |= BLOCK_AT_EXIT;
        if (block->flags & BLOCK_LIVE)
            heap_tell_end(block_is_large(block) ? &heap->of_large_ends : &heap->of_small_ends,
                          block, process->end_ns);
    }
    heap_mappings_end(heap);
}

static void *heap_create(struct loader *loader)
{
    struct heap *heap = xcalloc(1, sizeof(*heap));
    heap->loader = loader;
    heap->profile = loader_profile(loader);
    return heap;
}

static void heap_destroy(void *state)
{
    struct heap *heap = state;
    heap_deinit_process(&heap->now);
    free(heap->of_activity.items);
    free(heap->of_small_begins.items);
    free(heap->of_large_begins.items);
    free(heap->of_small_ends.items);
    free(heap->of_large_ends.items);
    free(heap);
}

const struct observer heap_observer = {
    .kinds = KIND_BIT(RECORD_HEAP) | KIND_BIT(DUMP_REALLOC_FAILED) | KIND_BIT(DUMP_MAP) |
             KIND_BIT(DUMP_UNMAP) | KIND_BIT(DUMP_REMAP) | KIND_BIT(DUMP_RSS_SNAPSHOT),
    .create = heap_create,
    .begin = heap_begin,
    .record = heap_take_record,
    .end = heap_end,
    .destroy = heap_destroy,
};

static void join(struct heap_listeners *listeners, struct heap_listener listener)
{
    *ARRAY_PUSH(listeners->items, listeners->count, listeners->capacity) = listener;
}

void heap_listen_to_large(struct heap *heap, struct heap_listener listener)
{
    if (listener.begin)
        join(&heap->of_large_begins, listener);
    if (listener.end)
        join(&heap->of_large_ends, listener);
    if (listener.activity)
        join(&heap->of_activity, listener);
}

void heap_listen(struct heap *heap, struct heap_listener listener)
{
    heap_listen_to_large(heap, listener);
    if (listener.begin)
        join(&heap->of_small_begins, listener);
    if (listener.end)
        join(&heap->of_small_ends, listener);
}

const struct block *heap_block_at(struct heap *heap, uint64_t address)
{
    const struct block *block = block_table_holding(&heap->now.blocks, address);
    return block ? block : heap_mapping_at(heap, address);
}

const struct block *heap_block_near(struct heap *heap, uint64_t address)
{
    uint64_t period = heap->now.process->dump->header.heap_period;
    return block_table_nearest(&heap->now.blocks, address, NEIGHBOUR_PERIODS * period);
}

double heap_live_bytes(const struct heap *heap)
{
    return heap->now.live_bytes;
}

const struct heap_site *heap_sites(const struct heap *heap, size_t *count)
{
    *count = heap->now.site_count;
    return heap->now.sites;
}
