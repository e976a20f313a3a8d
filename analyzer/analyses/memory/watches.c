/* Tracks the ranges that the library watched, including those that are partly unmapped. */
#include <math.h>

#include "analyzer/analyses/memory/residency_state.h"
#include "analyzer/base/alloc.h"

/* A watched block or mapping, or what is left of one. */
struct watch {
    struct block block;
    double weight;
    double resident;
    double in_spans;
};

static struct watch *watch_of(const struct range *range)
{
    return (struct watch *)range->value;
}

static uint64_t end_of(const struct block *block)
{
    return block->address + block->size;
}

/* Adds a watch to the totals, or subtracts it if `sign` is -1. */
static void count_watch(struct watched_totals *totals, const struct watch *watch, double sign)
{
    double weight = sign * watch->weight;
    if (!(watch->block.flags & BLOCK_MAPPING))
        totals->untouched_in_blocks += weight * ((double)watch->block.size - watch->resident);
    else if (watch->block.flags & DUMP_MAP_SHARED)
        totals->in_shared_mappings += weight * watch->resident;
    else
        totals->in_private_mappings += weight * watch->resident;
    if (watch->block.flags & DUMP_MAP_BREAK)
        totals->in_break += weight * watch->resident;
}

static void put_watch(struct residency *residency, struct watch watch)
{
    struct watch *copy = xmalloc(sizeof(*copy));
    *copy = watch;
    range_map_put(&residency->watches,
                  (struct range){watch.block.address, end_of(&watch.block), (size_t)copy});
    count_watch(&residency->totals, copy, 1);
}

/* Adds part of a watch. It gets its share of `resident` bytes, which are spread over `length`. */
static void put_remainder(struct residency *residency, struct watch watch, struct range part,
                          double resident, uint64_t length)
{
    if (part.start >= part.end)
        return;
    watch.block.address = part.start;
    watch.block.size = part.end - part.start;
    watch.resident = resident * (double)watch.block.size / (double)length;
    watch.in_spans = fmin(watch.in_spans, watch.resident);
    put_watch(residency, watch);
}

/*
 * Removes and returns the overlap of a watch with `part`, and keeps the remainder. Which pages were
 * resident is not known, so the overlap gets as many of them as `resident` allows.
 */
static struct watch take_watch(struct residency *residency, struct range whole, struct range part,
                               double resident)
{
    struct watch watch = *watch_of(&whole);
    free(watch_of(&whole));
    range_map_remove(&residency->watches, whole.start);
    count_watch(&residency->totals, &watch, -1);

    part.start = part.start > whole.start ? part.start : whole.start;
    part.end = part.end < whole.end ? part.end : whole.end;
    uint64_t size = part.end - part.start, left = watch.block.size - size;
    double taken =
        fmax(fmin(watch.resident, fmin(resident, (double)size)), watch.resident - (double)left);
    put_remainder(residency, watch, (struct range){whole.start, part.start, 0},
                  watch.resident - taken, left);
    put_remainder(residency, watch, (struct range){part.end, whole.end, 0}, watch.resident - taken,
                  left);
    watch.block.address = part.start;
    watch.block.size = size;
    watch.resident = taken;
    return watch;
}

static void publish_growth(const struct residency *residency, struct page_growth growth)
{
    if (growth.pages > 0)
        memory_publish(heap_subscribers(residency->heap, PAGES_BECAME_RESIDENT),
                       (struct memory_event){.growth = &growth});
}

/* Unwatched bytes are assumed to become resident like the watched ones of the same stack. */
static void estimate_growth(const struct residency *residency, const struct block *block,
                            uint64_t size)
{
    const struct watch_sums *sums = &residency->sums[block->context.stack];
    double part = sums->bytes > 0 ? (double)size / sums->bytes : 0;
    publish_growth(residency,
                   (struct page_growth){loader_stack_of(block->context.stack), part * sums->pages,
                                        part * sums->span_pages, 1 / block->chance,
                                        block->context.time_ns < residency->rss_snapshot_ns});
}

static void begin_watch(struct residency *residency, struct range range, struct watch watch)
{
    const struct block *block = heap_block_at(residency->heap, range.start);
    /* A pool's block lies in memory that is watched already. */
    if (!block || block->address != range.start || end_of(block) != range.end ||
        !block_is_watchable(block) ||
        range_map_overlapping(&residency->watches, range.start, range.end))
        return;
    watch.block = *block;
    watch.weight /= block->chance;
    residency->sums[block->context.stack].bytes += watch.weight * (double)block->size;
    /* Pages that a new mapping has already were faulted in by mmap itself (MAP_POPULATE). */
    if ((block->flags & (BLOCK_MAPPING | BLOCK_RESIZED | DUMP_MAP_BREAK)) == BLOCK_MAPPING)
        publish_growth(residency,
                       (struct page_growth){loader_stack_of(block->context.stack),
                                            watch.resident / loader_page_size(residency->loader),
                                            .weight = watch.weight, .may_be_older = true});
    put_watch(residency, watch);
}

static void update_watch(struct residency *residency, struct range range, struct watch seen)
{
    const struct range *whole = range_map_holding(&residency->watches, range.start);
    if (!whole || range.end > whole->end)
        return;
    bool is_all = range.start == whole->start && range.end == whole->end;
    if (!is_all && !(watch_of(whole)->block.flags & BLOCK_MAPPING))
        return;
    struct watch watch = take_watch(residency, *whole, range, seen.resident);
    uint32_t page_size = loader_page_size(residency->loader);
    double pages = fmax(seen.resident - watch.resident, 0) / page_size;
    double span_pages = fmin(fmax(seen.in_spans - watch.in_spans, 0) / page_size, pages);
    enum dump_stack stack = watch.block.context.stack;
    residency->sums[stack].pages += watch.weight * pages;
    residency->sums[stack].span_pages += watch.weight * span_pages;
    publish_growth(residency, (struct page_growth){loader_stack_of(stack), pages, span_pages,
                                                   .weight = 1 / watch.block.chance});
    watch.resident = seen.resident;
    watch.in_spans = seen.in_spans;
    put_watch(residency, watch);
}

void watches_read(struct residency *residency, const struct resident_record *record)
{
    if (!record->length)
        return;
    struct range range = {.start = record->address, .end = record->address + record->length};
    struct watch seen = {
        .resident = fmin((double)record->bytes, (double)record->length),
        .in_spans = (double)record->huge_span_bytes,
        .weight = fmax((double)record->represented_bytes / (double)record->length, 1),
    };
    if (record->when == DUMP_RESIDENT_AT_BEGIN)
        begin_watch(residency, range, seen);
    else
        update_watch(residency, range, seen);
}

void watches_end_block(void *state, struct memory_event event)
{
    const struct block *block = event.block;
    struct residency *residency = state;
    if (!block_is_watchable(block))
        return;
    struct range ended = {block->address, end_of(block), 0};
    uint64_t unwatched = block->size;
    for (const struct range *range;
         (range = range_map_overlapping(&residency->watches, ended.start, ended.end));) {
        ended.start = range->end;
        const struct block *watched = &watch_of(range)->block;
        if (watched->context.time_ns != block->context.time_ns || watched->site != block->site)
            continue;
        struct watch watch =
            take_watch(residency, *range, (struct range){block->address, ended.end, 0}, INFINITY);
        untouched_add_watched(residency, block, watch.block.size, watch.resident, watch.weight);
        unwatched -= watch.block.size;
        if (block->flags & BLOCK_AT_EXIT && !(block->flags & DUMP_MAP_NO_ACCESS))
            residency->untouched_at_exit += (double)watch.block.size - watch.resident;
    }
    untouched_add_unwatched(residency, block, unwatched);
    estimate_growth(residency, block, unwatched);
}

void watches_clear(struct residency *residency)
{
    for (const struct range *range; (range = range_map_below(&residency->watches, UINT64_MAX));)
        take_watch(residency, *range, *range, 0);
    range_map_deinit(&residency->watches);
    residency->totals = (struct watched_totals){0};
}
