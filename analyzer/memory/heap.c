#include "analyzer/base/alloc.h"
#include "analyzer/memory/heap_state.h"

/* A neighbour further away than this many sampling periods says nothing about an address. */
enum {
    NEIGHBOUR_PERIODS = 4
};

static uint32_t add_site(struct heap_process *now, const struct origin *origin, uint64_t wide,
                         uint32_t narrow)
{
    *ARRAY_PUSH(now->sites, now->site_count, now->site_capacity) =
        (struct heap_site){.origin = *origin, .is_in_window = now->phase == HEAP_IN_WINDOW};
    id_map_put(&now->site_ids, wide, narrow, now->site_count);
    return now->site_count;
}

static inline uint32_t find_site(struct heap_process *now, const struct origin *origin)
{
    uint64_t wide = (uint64_t)origin->stack << 32 | origin->thread;
    uint32_t narrow = origin->region << 2 | !!(origin->flags & ORIGIN_FIRST_CALL) << 1 |
                      (now->phase == HEAP_IN_WINDOW);
    uint32_t id = id_map_find(&now->site_ids, wide, narrow);
    return (id ? id : add_site(now, origin, wide, narrow)) - 1;
}

uint32_t heap_site_of(struct heap *heap, const struct origin *origin)
{
    return find_site(&heap->now, origin);
}

static inline void mark_peak(struct heap_process *now, uint64_t time_ns)
{
    now->peak_bytes = now->live_bytes;
    now->peak_ns = time_ns;
    now->epoch++;
}

static inline void begin_block(struct heap *heap, const struct block *block, uint64_t time_ns)
{
    struct heap_process *now = &heap->now;
    now->live_bytes += block_bytes(block);
    if (now->live_bytes > now->peak_bytes && now->phase == HEAP_IN_WINDOW)
        mark_peak(now, time_ns);
    heap_announce_begin(heap, block);
}

static inline bool was_live_at_peak(const struct heap_process *now, const struct block *block)
{
    return block->epoch < now->epoch && now->phase == HEAP_IN_WINDOW;
}

static inline void end_block(struct heap *heap, const struct block *block, uint64_t time_ns)
{
    struct heap_process *now = &heap->now;
    now->live_bytes -= block_bytes(block);
    if (was_live_at_peak(now, block)) {
        struct heap_site *site = &now->sites[block->site];
        if (site->peak_epoch != now->epoch)
            site->peak = (struct weight){0};
        site->peak_epoch = now->epoch;
        weight_add(&site->peak, block_weight(block));
    }
    heap_announce_end(heap, block, time_ns);
}

/* A block whose free was not recorded ends when its address is used again. */
static inline void vacate(struct heap *heap, const struct record *record)
{
    struct block_table *table = &heap->now.blocks;
    const struct block *stale = block_table_remove(table, record->address);
    if (__builtin_expect(!stale, 1))
        return;
    end_block(heap, stale, record->origin.time_ns);
    block_table_recycle(table, stale - table->blocks);
}

static inline void allocate(struct heap *heap, const struct record *record)
{
    struct heap_process *now = &heap->now;
    const struct dump *dump = now->process->dump;
    vacate(heap, record);
    struct block *block = block_table_add(&now->blocks, record->address);
    block->origin = record->origin;
    block->size = record->amount;
    block->chance = dump->header.heap_period ? dump_block_chance(dump, record->amount) : 1;
    block->flags |= record->kind == DUMP_REALLOC ? BLOCK_RESIZED : 0;
    block->site = find_site(now, &record->origin);
    block->epoch = now->epoch;

    struct weight bytes = block_weight(block), count = block_count(block);
    weight_add(&now->sites[block->site].bytes, bytes);
    weight_add(&now->sites[block->site].count, count);
    if (heap->profile->bucket_ns) {
        profile_add(heap->profile, METRIC_ALLOC, &block->origin, bytes);
        profile_add(heap->profile, METRIC_ALLOCS, &block->origin, count);
    }
    begin_block(heap, block, record->origin.time_ns);
}

static inline void count_temporary(struct heap *heap, const struct block *block,
                                   struct weight count)
{
    weight_add(&heap->now.sites[block->site].temporary, count);
    if (heap->profile->bucket_ns)
        profile_add(heap->profile, METRIC_TEMP, &block->origin, count);
}

static inline void release(struct heap *heap, const struct record *record)
{
    struct block_table *table = &heap->now.blocks;
    uint32_t *last_freed = &heap->now.last_freed[record->origin.thread];
    if (*last_freed)
        block_table_recycle(table, *last_freed);
    struct block *block = block_table_remove(table, record->address);
    *last_freed = block ? block - table->blocks : 0;
    if (!block)
        return;
    if (record->kind == DUMP_FREE_TEMPORARY) {
        block->flags |= BLOCK_TEMPORARY;
        count_temporary(heap, block, block_count(block));
    }
    end_block(heap, block, record->origin.time_ns);
}

static struct weight negated(struct weight weight)
{
    return (struct weight){-weight.value, -weight.variance, -weight.samples};
}

/* Undoes the thread's last free. */
static void revive(struct heap *heap, const struct record *record)
{
    struct heap_process *now = &heap->now;
    uint32_t *last_freed = &now->last_freed[record->origin.thread];
    struct block *block = &now->blocks.blocks[*last_freed];
    if (!*last_freed || block->address != record->address)
        return;
    *last_freed = 0;
    struct heap_site *site = &now->sites[block->site];
    if (block->flags & BLOCK_TEMPORARY)
        count_temporary(heap, block, negated(block_count(block)));
    if (was_live_at_peak(now, block) && site->peak_epoch == now->epoch &&
        site->peak.value >= block_bytes(block) && site->peak.samples)
        weight_add(&site->peak, negated(block_weight(block)));

    uint32_t flags = (block->flags & BLOCK_RESIZED) | BLOCK_REVIVED;
    vacate(heap, record);
    block_table_insert(&now->blocks, block);
    block->flags |= flags;
    begin_block(heap, block, record->origin.time_ns);
}

/* Enters or leaves the query's window, if it begins or ends before this time. */
static void pass_time(struct heap *heap, uint64_t time_ns)
{
    struct heap_process *now = &heap->now;
    const struct filter *filter = &heap->profile->query.filter;
    if (now->phase == HEAP_BEFORE_WINDOW && time_ns >= filter->from_ns) {
        now->phase = HEAP_IN_WINDOW;
        now->phase_end_ns = filter->to_ns ? filter->to_ns : UINT64_MAX;
        mark_peak(now, filter->from_ns);
    }
    if (now->phase == HEAP_IN_WINDOW && time_ns > now->phase_end_ns) {
        heap_add_live_and_peak(heap);
        now->phase = HEAP_AFTER_WINDOW;
        now->phase_end_ns = UINT64_MAX;
    }
}

static void heap_record(void *state, const struct record *record)
{
    struct heap *heap = state;
    if (__builtin_expect(record->origin.time_ns >= heap->now.phase_end_ns, 0))
        pass_time(heap, record->origin.time_ns);
    if (record->kind >= DUMP_FREE)
        release(heap, record);
    else if (record->kind >= DUMP_ALLOC)
        allocate(heap, record);
    else if (record->kind == DUMP_UNFREE)
        revive(heap, record);
    else
        heap_mappings_record(heap, record);
}

static void heap_deinit_process(struct heap_process *now)
{
    block_table_deinit(&now->blocks);
    id_map_deinit(&now->site_ids);
    free(now->last_freed);
    free(now->sites);
}

static void heap_begin(void *state, struct profile_process *process)
{
    struct heap *heap = state;
    heap_deinit_process(&heap->now);
    heap->now = (struct heap_process){
        .process = process,
        .last_freed = xcalloc(process->dump->thread_count, sizeof(uint32_t)),
        .phase_end_ns = heap->profile->query.filter.from_ns,
    };
    block_table_init(&heap->now.blocks);
}

static void heap_end(void *state, struct profile_process *process)
{
    struct heap *heap = state;
    struct heap_process *now = &heap->now;
    pass_time(heap, process->end_ns);
    if (now->phase == HEAP_IN_WINDOW)
        heap_add_live_and_peak(heap);
    if (!heap->profile->bucket_ns)
        heap_add_site_totals(heap);

    for (uint32_t id = 1; heap->listener_count && id < now->blocks.count; id++) {
        struct block *block = &now->blocks.blocks[id];
        block->flags |= BLOCK_AT_EXIT;
        if (block->flags & BLOCK_LIVE)
            heap_announce_end(heap, block, process->end_ns);
    }
    heap_mappings_end(heap);
}

static void *heap_create(struct profile *profile)
{
    struct heap *heap = xcalloc(1, sizeof(*heap));
    heap->profile = profile;
    return heap;
}

static void heap_destroy(void *state)
{
    struct heap *heap = state;
    heap_deinit_process(&heap->now);
    free(heap->listeners);
    free(heap);
}

const struct observer heap_observer = {
    .kinds = HEAP_KINDS | KIND_BIT(DUMP_MAP) | KIND_BIT(DUMP_UNMAP) | KIND_BIT(DUMP_REMAP),
    .create = heap_create,
    .begin = heap_begin,
    .record = heap_record,
    .end = heap_end,
    .destroy = heap_destroy,
};

void heap_listen(struct heap *heap, struct heap_listener listener)
{
    *ARRAY_PUSH(heap->listeners, heap->listener_count, heap->listener_capacity) = listener;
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
