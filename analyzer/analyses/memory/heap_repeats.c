/* Large blocks that the library counted and did not record. They leave the live heap as it is. */
#include <math.h>

#include "analyzer/analyses/memory/heap_state.h"

static void add_exact(struct heap *heap, enum metric metric, const struct block *block,
                      struct weight *sum, double value, uint64_t blocks)
{
    struct weight weight = {value, 0, .samples = blocks};
    weight_add(sum, weight);
    if (heap->profile->bucket_ns && blocks)
        loader_add(heap->loader, metric, &block->context, weight);
}

void heap_repeats_record(struct heap *heap, const struct record *record)
{
    const struct repeated_record *repeated = &record->repeated;
    struct heap_process *now = &heap->now;
    if (!repeated->blocks || repeated->blocks > UINT32_MAX || repeated->bytes > INT64_MAX ||
        repeated->temporary > repeated->blocks || repeated->resized > repeated->blocks)
        return;
    double count = (double)repeated->blocks, bytes = (double)repeated->bytes;
    struct block block = {.context = record->context,
                          .size = repeated->bytes / repeated->blocks,
                          .chance = 1 / count,
                          .flags = repeated->resized ? BLOCK_RESIZED : 0,
                          .site = heap_site_of(heap, &record->context)};
    struct heap_site *site = &now->sites.items[block.site];
    add_exact(heap, METRIC_ALLOC, &block, &site->bytes, bytes, repeated->blocks);
    add_exact(heap, METRIC_ALLOCS, &block, &site->count, count, repeated->blocks);
    add_exact(heap, METRIC_TEMP, &block, &site->temporary, (double)repeated->temporary,
              repeated->temporary);

    /* The lifetime of the block that was recorded spans theirs, so the sum of lifetimes stays. */
    if (heap->subscribers[SITE_WAS_ACTIVE].count) {
        if (!site->has_activity)
            heap_start_activity(now, site);
        site->activity.recorded += repeated->blocks;
        site->activity.count += count;
        site->activity.bytes += bytes;
        site->activity.resized += (double)repeated->resized;
        site->activity.freed += count;
        site->activity.freed_bytes += bytes;
    }
    double lifetime_ns = dump_duration_ns(now->process->dump, repeated->duration) / count;
    heap_publish(heap, BLOCKS_REPEATED, &block,
                 record->context.time_ns + (uint64_t)fmin(lifetime_ns, 0x1p60));
}
