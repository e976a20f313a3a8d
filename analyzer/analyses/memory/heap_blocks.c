/* Replays allocations and frees. */
#include <math.h>

#include "analyzer/analyses/memory/heap_state.h"
#include "analyzer/base/alloc.h"

/*
 * Exact mode has millions of records, so these functions are inlined into a specialized loop for
 * it. The constant `is_plain` is true there: every block is recorded, there are no pools, and the
 * query has no time buckets.
 */
#define HOT static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

HOT struct weight bytes_of(const struct block *block, bool is_plain)
{
    return is_plain ? (struct weight){(double)(int64_t)block->size, 0, .samples = 1}
                    : block_weight(block);
}

HOT struct weight count_of(const struct block *block, bool is_plain)
{
    return is_plain ? (struct weight){1, 0, .samples = 1} : block_count(block);
}

HOT void add_one(struct weight *sum, struct weight one, bool is_plain)
{
    sum->value += one.value;
    sum->samples++;
    if (!is_plain)
        sum->variance += one.variance;
}

uint32_t heap_site_of(struct heap *heap, const struct sample_context *context)
{
    struct heap_process *now = &heap->now;
    bool is_in_window = now->phase == HEAP_IN_WINDOW;
    uint64_t wide = (uint64_t)context->stack << 32 | context->thread;
    uint32_t narrow =
        context->region << 2 | loader_selects_call(heap->loader, context) << 1 | is_in_window;
    uint32_t id = id_map_intern(&now->site_ids, wide, narrow);
    if (id > now->sites.count)
        *ARRAY_PUSH(now->sites.items, now->sites.count, now->sites.capacity) =
            (struct heap_site){.context = *context, .is_in_window = is_in_window};
    return id - 1;
}

HOT uint32_t find_site(struct heap *heap, const struct heap_record *record)
{
    struct recent_site *recent = &heap->now.recent_sites[record->stack];
    if (UNLIKELY(!recent->id || recent->thread != record->thread ||
                 recent->region != record->region)) {
        struct sample_context context = heap_record_context(record);
        /* Slow and fast calls have separate sites, which the cache cannot tell apart. */
        if (heap->profile->query.filter.slower_than_ns)
            return heap_site_of(heap, &context);
        *recent =
            (struct recent_site){context.thread, context.region, 1 + heap_site_of(heap, &context)};
    }
    return recent->id - 1;
}

HOT struct site_activity *activity_of(struct heap_process *now, const struct block *block)
{
    struct heap_site *site = &now->sites.items[block->site];
    if (UNLIKELY(!site->has_activity))
        heap_start_activity(now, site);
    return &site->activity;
}

/* Adds a block to the process's totals, or subtracts it if `sign` is -1. */
HOT void count_live(struct heap *heap, const struct block *block, double sign, bool is_plain)
{
    struct heap_process *now = &heap->now;
    double bytes = sign * bytes_of(block, is_plain).value;
    if (!is_plain) {
        now->pool_bytes += sign * block->chunk.bytes;
        bytes -= sign * block->chunk.bytes;
    }
    now->live_bytes += bytes;
    if (is_plain || block->chance == 1)
        return;
    now->noise.bytes += bytes;
    if (block->size < DUMP_PAGE)
        now->small_bytes += bytes;
}

/* A pool fills its chunks while the total stays the same. The peak is when they are fullest. */
HOT bool is_new_peak(const struct heap_process *now, bool is_plain)
{
    return UNLIKELY(now->live_bytes > now->peak_bytes) ||
           (!is_plain && now->live_bytes == now->peak_bytes &&
            now->pool_bytes > now->pool_bytes_at_peak);
}

HOT void begin_block(struct heap *heap, const struct block *block, uint64_t time_ns, bool is_plain)
{
    struct heap_process *now = &heap->now;
    double bytes = bytes_of(block, is_plain).value, count = count_of(block, is_plain).value;
    count_live(heap, block, 1, is_plain);
    if (!is_plain && block->chance == 1 && now->phase == HEAP_IN_WINDOW)
        now->certain_peak_bytes = fmax(now->certain_peak_bytes, now->live_bytes - now->noise.bytes);
    if (is_new_peak(now, is_plain) && now->phase == HEAP_IN_WINDOW)
        heap_mark_peak(now, time_ns);
    if (UNLIKELY(block->size >= DUMP_MIN_WATCHED_BLOCK)) {
        heap_publish(heap, LARGE_BLOCK_BEGAN, block, time_ns);
        return;
    }
    if (heap->subscribers[SITE_WAS_ACTIVE].count)
        site_activity_add_allocation(activity_of(now, block), block, count, bytes);
    heap_publish(heap, SMALL_BLOCK_BEGAN, block, time_ns);
}

HOT bool was_live_at_peak(const struct heap_process *now, const struct block *block)
{
    return UNLIKELY(block->epoch < now->epoch) && now->phase == HEAP_IN_WINDOW;
}

/* A site's share of the latest peak, as far as it has been freed since. */
HOT struct weight *peak_of(struct heap_process *now, uint32_t index)
{
    struct heap_site *site = &now->sites.items[index];
    if (site->peak_epoch != now->epoch)
        site->peak = (struct weight){0};
    site->peak_epoch = now->epoch;
    return &site->peak;
}

HOT void end_block(struct heap *heap, const struct block *block, uint64_t time_ns, bool is_plain)
{
    struct heap_process *now = &heap->now;
    struct weight bytes = bytes_of(block, is_plain);
    count_live(heap, block, -1, is_plain);
    if (!is_plain && block->chance < 1 && now->phase == HEAP_IN_WINDOW)
        peak_noise_note_free(&now->noise);
    if (was_live_at_peak(now, block)) {
        add_one(peak_of(now, block->site), bytes, is_plain);
        if (!is_plain && block->flags & BLOCK_IN_CHUNK)
            weight_add(peak_of(now, block->chunk.site), block_chunk_weight(block));
    }
    if (UNLIKELY(block->size >= DUMP_MIN_WATCHED_BLOCK)) {
        heap_publish(heap, LARGE_BLOCK_ENDED, block, time_ns);
        return;
    }
    if (heap->subscribers[SITE_WAS_ACTIVE].count)
        site_activity_add_free(activity_of(now, block), block, time_ns,
                               count_of(block, is_plain).value, bytes.value);
    heap_publish(heap, SMALL_BLOCK_ENDED, block, time_ns);
}

static void end_pool_blocks_in(struct heap *heap, uint32_t id, uint64_t time_ns)
{
    const struct block_table *table = &heap->now.blocks;
    if (id && heap->now.has_pools)
        heap_pools_end_within(heap, table->slots[id].address, block_table_size(table, id), time_ns);
}

__attribute__((cold)) void heap_end_unfreed_block(struct heap *heap, uint32_t id, uint64_t time_ns)
{
    struct block_table *table = &heap->now.blocks;
    end_pool_blocks_in(heap, id, time_ns);
    struct block block = heap_block_in(&heap->now, id, false);
    block_table_remove(table, block_table_link(table, block.address));
    end_block(heap, &block, time_ns, false);
    block_table_recycle(table, id);
}

/* A block whose free was not recorded ends when its address is used again. */
HOT uint32_t *link_for_new_block(struct heap *heap, uint64_t address, uint64_t time_ns)
{
    uint32_t *link = block_table_link(&heap->now.blocks, address);
    if (!UNLIKELY(*link))
        return link;
    heap_end_unfreed_block(heap, *link, time_ns);
    return block_table_link(&heap->now.blocks, address);
}

HOT void count_allocation(struct heap *heap, const struct block *block, bool is_plain)
{
    /* Of the allocations that have expired, only a few are known: those that stayed live. */
    if (UNLIKELY(block->context.time_ns < heap->now.process->dump->begin_ns))
        return;
    struct heap_site *site = &heap->now.sites.items[block->site];
    add_one(&site->bytes, bytes_of(block, is_plain), is_plain);
    add_one(&site->count, count_of(block, is_plain), is_plain);
    if (!is_plain && heap->profile->bucket_ns) {
        loader_add(heap->loader, METRIC_ALLOC, &block->context, block_weight(block));
        loader_add(heap->loader, METRIC_ALLOCS, &block->context, block_count(block));
    }
}

HOT void allocate(struct heap *heap, const struct heap_record *record, bool is_plain)
{
    struct heap_process *now = &heap->now;
    uint32_t site = find_site(heap, record);
    uint32_t id = block_table_reserve(&now->blocks);
    uint32_t *link = link_for_new_block(heap, record->address, record->time_ns);
    struct dump_sampling sampling = is_plain
                                        ? (struct dump_sampling){record->size, 1, 0}
                                        : dump_block_sampling(now->process->dump, record->size);
    if (!is_plain && sampling.period > 0)
        peak_noise_note_sample(&now->noise, sampling.period);
    struct block block = {
        .context = heap_record_context(record),
        .address = record->address,
        .size = sampling.size,
        .chance = sampling.chance,
        .flags = record->kind == DUMP_REALLOC ? BLOCK_RESIZED : 0,
        .site = site,
        .epoch = now->epoch,
    };
    if (!is_plain && now->has_pools && block.address & DUMP_POOL_BLOCK)
        heap_pools_allocate(heap, &block);
    block_table_insert(&now->blocks, link, id, &block);

    count_allocation(heap, &block, is_plain);
    begin_block(heap, &block, record->time_ns, is_plain);
}

HOT void count_temporary(struct heap *heap, const struct block *block, struct weight count,
                         bool is_plain)
{
    weight_add(&heap->now.sites.items[block->site].temporary, count);
    if (!is_plain && heap->profile->bucket_ns)
        loader_add(heap->loader, METRIC_TEMP, &block->context, count);
}

HOT void release(struct heap *heap, const struct heap_record *record, bool is_plain)
{
    struct block_table *table = &heap->now.blocks;
    uint32_t *last_freed = &heap->now.last_freed[record->thread];
    if (*last_freed)
        block_table_recycle(table, *last_freed);
    if (!is_plain && heap->now.has_pools)
        end_pool_blocks_in(heap, *block_table_link(table, record->address), record->time_ns);
    uint32_t *link = block_table_link(table, record->address), id = *link;
    *last_freed = id;
    if (UNLIKELY(!id))
        return;
    if (record->kind == DUMP_FREE_TEMPORARY)
        table->slots[id].flags_and_size |= BLOCK_TEMPORARY;
    block_table_remove(table, link);
    struct block block = heap_block_in(&heap->now, id, is_plain);
    if (record->kind == DUMP_FREE_TEMPORARY)
        count_temporary(heap, &block, count_of(&block, is_plain), is_plain);
    end_block(heap, &block, record->time_ns, is_plain);
}

static struct weight negated(struct weight weight)
{
    return (struct weight){-weight.value, -weight.variance, .samples = -weight.samples};
}

/* A realloc is recorded as a free before the call. If it fails, the block is still live. */
static void undo_free(struct heap *heap, const struct record *record)
{
    struct heap_process *now = &heap->now;
    uint32_t id = now->last_freed[record->context.thread];
    if (!id || now->blocks.slots[id].address != record->realloc_failed.address)
        return;
    now->last_freed[record->context.thread] = 0;
    struct block restored = heap_block_in(now, id, false), *block = &restored;
    struct heap_site *site = &now->sites.items[block->site];
    if (block->flags & BLOCK_TEMPORARY)
        count_temporary(heap, block, negated(block_count(block)), false);
    if (was_live_at_peak(now, block) && site->peak_epoch == now->epoch &&
        site->peak.value >= block_bytes(block) && site->peak.samples)
        weight_add(&site->peak, negated(block_weight(block)));

    block->flags = (block->flags & (BLOCK_RESIZED | BLOCK_IN_CHUNK)) | BLOCK_RESTORED;
    uint32_t *link =
        link_for_new_block(heap, record->realloc_failed.address, record->context.time_ns);
    block_table_insert(&now->blocks, link, id, block);
    begin_block(heap, block, record->context.time_ns, false);
}

HOT void replay_record(struct heap *heap, const struct heap_record *record, bool is_plain)
{
    if (UNLIKELY(record->time_ns >= heap->now.time_slice_end_ns))
        heap_advance(heap, record->time_ns);
    if (record->kind >= DUMP_FREE)
        release(heap, record, is_plain);
    else
        allocate(heap, record, is_plain);
}

HOT void replay_records(struct heap *heap, const struct heap_record *record,
                        const struct heap_record *end, bool is_plain)
{
    const struct block_table *table = &heap->now.blocks;
    const ptrdiff_t ahead = PREFETCH_DISTANCE;
    if (table->count > CACHED_BLOCKS) {
        for (; end - record > 2 * ahead; record++) {
            block_table_prefetch(table, record[ahead].address, record[2 * ahead].address);
            replay_record(heap, record, is_plain);
        }
    }
    for (; record < end; record++)
        replay_record(heap, record, is_plain);
}

/* For exact mode, if only the totals of allocations are wanted and frees do not matter. */
static void count_records(struct heap *heap, const struct heap_record *record,
                          const struct heap_record *end)
{
    for (; record < end; record++) {
        if (record->kind >= DUMP_FREE)
            continue;
        if (UNLIKELY(record->time_ns >= heap->now.time_slice_end_ns))
            heap_advance(heap, record->time_ns);
        struct block block = {.context = heap_record_context(record),
                              .size = record->size,
                              .chance = 1,
                              .site = find_site(heap, record)};
        count_allocation(heap, &block, true);
    }
}

static void replay_batch(struct heap *heap, const struct record *run)
{
    if (heap->now.process->dump->header.heap_period || heap->now.has_pools ||
        heap->profile->bucket_ns)
        replay_records(heap, run->heap.first, run->heap.end, false);
    else if (heap->now.tracks_live_blocks)
        replay_records(heap, run->heap.first, run->heap.end, true);
    else
        count_records(heap, run->heap.first, run->heap.end);
}

void heap_take_record(void *state, const struct record *record)
{
    if (record->kind == RECORD_HEAP) {
        replay_batch(state, record);
        return;
    }
    struct heap *heap = state;
    heap_advance(heap, record->context.time_ns);
    if (record->kind == DUMP_REALLOC_FAILED)
        undo_free(heap, record);
    else if (record->kind == DUMP_REPEATED)
        heap_repeats_record(heap, record);
    else if (record->kind == DUMP_RSS_SNAPSHOT || record->kind == DUMP_STATUS)
        heap_resident_record(&heap->now, record);
    else
        heap_mappings_record(heap, record);
}
