#include "analyzer/analyses/memory/heap_state.h"
#include "analyzer/base/alloc.h"

/* A sampled block says nothing about addresses more than this many sampling periods away. */
enum {
    NEIGHBOUR_PERIODS = 4
};

static void heap_deinit_process(struct heap_process *now)
{
    block_table_deinit(&now->blocks);
    id_map_deinit(&now->site_ids);
    range_map_deinit(&now->chunk_rests);
    free(now->last_freed);
    free(now->sites.items);
    free(now->recent_sites);
    free(now->active_sites);
}

static void heap_begin(void *state, struct profile_process *process)
{
    struct heap *heap = state;
    heap_deinit_process(&heap->now);
    uint32_t need_frees =
        METRIC_BIT(METRIC_PEAK) | METRIC_BIT(METRIC_LIVE) | METRIC_BIT(METRIC_TEMP);
    heap->now = (struct heap_process){
        .process = process,
        .tracks_live_blocks = heap->profile->gathered & need_frees ||
                              loader_observer_is_needed(heap->loader, &heap_observer),
        .has_pools = process->dump->header.flags & DUMP_HAS_POOLS,
        .last_freed = xcalloc(process->dump->thread_count, sizeof(uint32_t)),
    };
    block_table_init(&heap->now.blocks, process->dump->header.heap_period == 0);
    heap_forget_recent_sites(&heap->now);
}

static void heap_end(void *state, struct profile_process *process)
{
    struct heap *heap = state;
    struct heap_process *now = &heap->now;
    heap_advance(heap, process->end_ns);
    heap_resident_end(heap);
    if (now->phase == HEAP_IN_WINDOW)
        heap_add_live_and_peak(heap);
    if (!heap->profile->bucket_ns)
        heap_add_site_totals(heap);

    bool is_wanted =
        heap->subscribers[LARGE_BLOCK_ENDED].count || heap->subscribers[SMALL_BLOCK_ENDED].count;
    for (uint32_t id = 1; is_wanted && id < now->blocks.count; id++) {
        if (!block_table_is_live(&now->blocks, id))
            continue;
        struct block block = heap_block_in(now, id, false);
        block.flags |= BLOCK_AT_EXIT;
        heap_publish(heap, block_is_large(&block) ? LARGE_BLOCK_ENDED : SMALL_BLOCK_ENDED, &block,
                     process->end_ns);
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
    for (size_t kind = 0; kind < MEMORY_EVENT_KINDS; kind++)
        free(heap->subscribers[kind].items);
    free(heap);
}

const struct observer heap_observer = {
    .kinds = KIND_BIT(RECORD_HEAP) | KIND_BIT(DUMP_REALLOC_FAILED) | KIND_BIT(DUMP_MAP) |
             KIND_BIT(DUMP_UNMAP) | KIND_BIT(DUMP_REMAP) | KIND_BIT(DUMP_RSS_SNAPSHOT) |
             KIND_BIT(DUMP_STATUS) | KIND_BIT(DUMP_REPEATED),
    .create = heap_create,
    .begin = heap_begin,
    .record = heap_take_record,
    .end = heap_end,
    .destroy = heap_destroy,
};

void memory_subscribe(struct loader *loader, enum memory_event_kind kind, memory_handler *handler,
                      void *state)
{
    struct heap *heap = profile_observer(loader_profile(loader), &heap_observer);
    struct subscribers *list = &heap->subscribers[kind];
    *ARRAY_PUSH(list->items, list->count, list->capacity) = (struct subscriber){handler, state};
}

const struct subscribers *heap_subscribers(const struct heap *heap, enum memory_event_kind kind)
{
    return &heap->subscribers[kind];
}

static const struct block *found_block(struct heap *heap, uint32_t id)
{
    heap->found = heap_block_in(&heap->now, id, false);
    return &heap->found;
}

const struct block *heap_block_at(struct heap *heap, uint64_t address)
{
    uint32_t id = block_table_holding(&heap->now.blocks, address | DUMP_POOL_BLOCK);
    if (!id)
        id = block_table_holding(&heap->now.blocks, address);
    return id ? found_block(heap, id) : heap_mapping_at(heap, address);
}

const struct block *heap_block_near(struct heap *heap, uint64_t address)
{
    uint64_t period = heap->now.process->dump->header.heap_period;
    uint32_t id = block_table_nearest(&heap->now.blocks, address, NEIGHBOUR_PERIODS * period);
    return id ? found_block(heap, id) : NULL;
}

double heap_live_bytes(const struct heap *heap)
{
    return heap->now.live_bytes;
}

struct heap_sites *heap_sites(struct heap *heap)
{
    return &heap->now.sites;
}
