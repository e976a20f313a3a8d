/* Follows the heap record by record. */
#include "analyzer/base/alloc.h"
#include "analyzer/memory/heap_state.h"

/* Exact mode has millions of records, so the path of each is compiled apart for it. */
#define HOT static inline __attribute__((always_inline))

HOT struct weight bytes_of(const struct block *block, bool is_exact)
{
    return is_exact ? (struct weight){(double)block->size, 0, 1} : block_weight(block);
}

HOT struct weight count_of(const struct block *block, bool is_exact)
{
    return is_exact ? (struct weight){1, 0, 1} : block_count(block);
}

HOT void add_one(struct weight *sum, struct weight one, bool is_exact)
{
    sum->value += one.value;
    sum->samples++;
    if (!is_exact)
        sum->variance += one.variance;
}

uint32_t heap_site_of(struct heap *heap, const struct origin *origin)
{
    struct heap_process *now = &heap->now;
    bool is_in_window = now->phase == HEAP_IN_WINDOW;
    uint64_t wide = (uint64_t)origin->stack << 32 | origin->thread;
    uint32_t narrow =
        origin->region << 2 | !!(origin->flags & ORIGIN_FIRST_CALL) << 1 | is_in_window;
    uint32_t id = id_map_find(&now->site_ids, wide, narrow);
    if (!id) {
        *ARRAY_PUSH(now->sites, now->site_count, now->site_capacity) =
            (struct heap_site){.origin = *origin, .is_in_window = is_in_window};
        id = now->site_count;
        id_map_put(&now->site_ids, wide, narrow, id);
    }
    return id - 1;
}

HOT uint32_t find_site(struct heap *heap, const struct origin *origin)
{
    struct recent_site *recent = &heap->now.recent_sites[origin->stack];
    if (__builtin_expect(!recent->id || recent->thread != origin->thread ||
                             recent->region != origin->region || recent->flags != origin->flags,
                         0))
        *recent = (struct recent_site){1 + heap_site_of(heap, origin), origin->thread,
                                       origin->region, origin->flags};
    return recent->id - 1;
}

HOT void mark_peak(struct heap_process *now, uint64_t time_ns)
{
    now->peak_bytes = now->live_bytes;
    now->peak_ns = time_ns;
    now->epoch++;
}

HOT void begin_block(struct heap *heap, const struct block *block, double bytes, uint64_t time_ns)
{
    struct heap_process *now = &heap->now;
    now->live_bytes += bytes;
    if (now->live_bytes > now->peak_bytes && now->phase == HEAP_IN_WINDOW)
        mark_peak(now, time_ns);
    heap_announce_begin(heap, block);
}

HOT bool was_live_at_peak(const struct heap_process *now, const struct block *block)
{
    return block->epoch < now->epoch && now->phase == HEAP_IN_WINDOW;
}

HOT void end_block(struct heap *heap, const struct block *block, uint64_t time_ns, bool is_exact)
{
    struct heap_process *now = &heap->now;
    struct weight bytes = bytes_of(block, is_exact);
    now->live_bytes -= bytes.value;
    if (was_live_at_peak(now, block)) {
        struct heap_site *site = &now->sites[block->site];
        if (site->peak_epoch != now->epoch)
            site->peak = (struct weight){0};
        site->peak_epoch = now->epoch;
        add_one(&site->peak, bytes, is_exact);
    }
    heap_announce_end(heap, block, time_ns);
}

/* A block whose free was not recorded ends when its address is used again. */
HOT void vacate(struct heap *heap, const struct record *record)
{
    struct block_table *table = &heap->now.blocks;
    const struct block *stale = block_table_remove(table, record->address);
    if (__builtin_expect(!stale, 1))
        return;
    end_block(heap, stale, record->origin.time_ns, false);
    block_table_recycle(table, stale - table->blocks);
}

HOT void count_allocation(struct heap *heap, const struct block *block, bool is_exact)
{
    struct heap_site *site = &heap->now.sites[block->site];
    add_one(&site->bytes, bytes_of(block, is_exact), is_exact);
    add_one(&site->count, count_of(block, is_exact), is_exact);
    if (__builtin_expect(heap->profile->bucket_ns != 0, 0)) {
        profile_add(heap->profile, METRIC_ALLOC, &block->origin, block_weight(block));
        profile_add(heap->profile, METRIC_ALLOCS, &block->origin, block_count(block));
    }
}

HOT void allocate(struct heap *heap, const struct record *record, bool is_exact)
{
    struct heap_process *now = &heap->now;
    uint32_t site = find_site(heap, &record->origin);
    vacate(heap, record);
    struct block *block = block_table_add(&now->blocks, record->address);
    block->flags |= record->kind == DUMP_REALLOC ? BLOCK_RESIZED : 0;
    block->origin = record->origin;
    block->site = site;
    block->epoch = now->epoch;
    block->chance = is_exact ? 1 : dump_block_chance(now->process->dump, record->amount);
    block->size = record->amount;

    count_allocation(heap, block, is_exact);
    begin_block(heap, block, bytes_of(block, is_exact).value, record->origin.time_ns);
}

HOT void count_temporary(struct heap *heap, const struct block *block, struct weight count)
{
    weight_add(&heap->now.sites[block->site].temporary, count);
    if (__builtin_expect(heap->profile->bucket_ns != 0, 0))
        profile_add(heap->profile, METRIC_TEMP, &block->origin, count);
}

HOT void release(struct heap *heap, const struct record *record, bool is_exact)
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
        count_temporary(heap, block, count_of(block, is_exact));
    }
    end_block(heap, block, record->origin.time_ns, is_exact);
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
    begin_block(heap, block, block_bytes(block), record->origin.time_ns);
}

void heap_forget_recent_sites(struct heap_process *now)
{
    free(now->recent_sites);
    now->recent_sites = xcalloc(now->process->dump->node_count, sizeof(*now->recent_sites));
}

/* Enters or leaves the query's window, if it begins or ends before this time. */
void heap_pass_time(struct heap *heap, uint64_t time_ns)
{
    struct heap_process *now = &heap->now;
    const struct filter *filter = &heap->profile->query.filter;
    if (now->phase == HEAP_BEFORE_WINDOW && time_ns >= filter->from_ns) {
        now->phase = HEAP_IN_WINDOW;
        now->phase_end_ns = filter->to_ns ? filter->to_ns : UINT64_MAX;
        mark_peak(now, filter->from_ns);
        heap_forget_recent_sites(now);
    }
    if (now->phase == HEAP_IN_WINDOW && time_ns > now->phase_end_ns) {
        heap_add_live_and_peak(heap);
        now->phase = HEAP_AFTER_WINDOW;
        now->phase_end_ns = UINT64_MAX;
        heap_forget_recent_sites(now);
    }
}

HOT const struct record *take_records(struct heap *heap, const struct record *record,
                                      const struct record *end, bool is_exact)
{
    for (; record < end && record->kind >= DUMP_ALLOC; record++) {
        if (__builtin_expect(record->origin.time_ns >= heap->now.phase_end_ns, 0))
            heap_pass_time(heap, record->origin.time_ns);
        if (record->kind >= DUMP_FREE)
            release(heap, record, is_exact);
        else
            allocate(heap, record, is_exact);
    }
    return record;
}

/* For exact mode, where nothing but the totals of allocation is asked for. */
static const struct record *count_records(struct heap *heap, const struct record *record,
                                          const struct record *end)
{
    for (; record < end && record->kind >= DUMP_ALLOC; record++) {
        if (record->kind >= DUMP_FREE)
            continue;
        if (__builtin_expect(record->origin.time_ns >= heap->now.phase_end_ns, 0))
            heap_pass_time(heap, record->origin.time_ns);
        struct block block = {record->origin, .size = record->amount, .chance = 1,
                              .site = find_site(heap, &record->origin)};
        count_allocation(heap, &block, true);
    }
    return record;
}

const struct record *heap_take_records(void *state, const struct record *first,
                                       const struct record *end)
{
    struct heap *heap = state;
    if (heap->now.process->dump->header.heap_period)
        return take_records(heap, first, end, false);
    return heap->now.follows_blocks ? take_records(heap, first, end, true)
                                    : count_records(heap, first, end);
}

void heap_record(void *state, const struct record *record)
{
    heap_pass_time(state, record->origin.time_ns);
    if (record->kind == DUMP_UNFREE)
        revive(state, record);
    else
        heap_mappings_record(state, record);
}
