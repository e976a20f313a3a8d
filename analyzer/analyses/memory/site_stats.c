#include "analyzer/analyses/memory/site_stats.h"

#include "analyzer/analyses/memory/heap.h"
#include "analyzer/base/alloc.h"

struct collector {
    struct loader *loader;
    struct heap_sites *sites;
    uint64_t from_ns;
    uint64_t to_ns;
    struct site_stats_entry *kept;
    size_t kept_count;
    size_t kept_capacity;
};

void site_stats_merge(struct site_stats *stats, const struct site_stats *other)
{
    histogram_merge(&stats->sizes, &other->sizes);
    histogram_merge(&stats->lifetimes, &other->lifetimes);
    stats->growth += other->growth;
}

void site_stats_deinit(struct site_stats *stats)
{
    histogram_deinit(&stats->sizes);
    histogram_deinit(&stats->lifetimes);
}

/* A mapping may end in pieces, so its size is taken here. */
static void large_block_began(void *state, struct memory_event event)
{
    const struct block *block = event.block;
    struct collector *collector = state;
    uint64_t start_ns = block->context.time_ns;
    if (block->flags & BLOCK_MAPPING && start_ns >= collector->from_ns &&
        start_ns <= collector->to_ns)
        histogram_add(&collector->sites->items[block->site].stats.sizes, block->size, 1);
}

static void add_growth(struct collector *collector, const struct block *block, double sign)
{
    collector->sites->items[block->site].stats.growth += sign * block_bytes(block);
    if (block->flags & BLOCK_IN_CHUNK)
        collector->sites->items[block->chunk.site].stats.growth -= sign * block->chunk.bytes;
}

static __attribute__((noinline)) void add_any_block(struct collector *collector,
                                                    const struct block *block, uint64_t time_ns)
{
    uint64_t start_ns = block->context.time_ns;
    if (start_ns > collector->to_ns)
        return;
    struct site_stats *stats = &collector->sites->items[block->site].stats;
    bool outlives_window = time_ns > collector->to_ns || block->flags & BLOCK_AT_EXIT;
    if (start_ns < collector->from_ns) {
        if (time_ns >= collector->from_ns && !outlives_window)
            add_growth(collector, block, -1);
        return;
    }
    if (outlives_window)
        add_growth(collector, block, 1);
    if (block->address & DUMP_STAND_IN)
        return;
    double count = block_count(block).value;
    if (!(block->flags & BLOCK_MAPPING))
        histogram_add(&stats->sizes, block->size, count);
    histogram_add(&stats->lifetimes, time_ns - start_ns, count);
}

/*
 * The fast path is for exact mode, where nearly every block lives inside the window and falls in
 * histogram bins that its site has already.
 */
static void block_ended(void *state, struct memory_event event)
{
    const struct block *block = event.block;
    struct collector *collector = state;
    uint64_t start_ns = block->context.time_ns, time_ns = event.time_ns;
    if (start_ns >= collector->from_ns && time_ns <= collector->to_ns &&
        !(block->flags & (BLOCK_AT_EXIT | BLOCK_MAPPING)) && block->chance >= 1 &&
        !(block->address & DUMP_STAND_IN)) {
        struct site_stats *stats = &collector->sites->items[block->site].stats;
        struct histogram_bin *size = histogram_find(&stats->sizes, block->size);
        struct histogram_bin *lifetime = histogram_find(&stats->lifetimes, time_ns - start_ns);
        if (size && lifetime) {
            histogram_bin_add(size, (double)(int64_t)block->size, 1);
            histogram_bin_add(lifetime, (double)(int64_t)(time_ns - start_ns), 1);
            return;
        }
    }
    add_any_block(collector, block, time_ns);
}

static void site_stats_end(void *state, struct profile_process *process)
{
    struct collector *collector = state;
    for (size_t i = 0; i < collector->sites->count; i++) {
        struct site_stats *stats = &collector->sites->items[i].stats;
        struct sample_context context = collector->sites->items[i].context;
        if (!loader_profile(collector->loader)->query.filter.slower_than_ns)
            context.time_ns = collector->from_ns;
        enum node_id stack = 0;
        if ((stats->sizes.count || stats->growth != 0) &&
            loader_selects(collector->loader, &context))
            stack = loader_node(collector->loader, METRIC_ALLOC, context.stack);
        if (stack)
            *ARRAY_PUSH(collector->kept, collector->kept_count, collector->kept_capacity) =
                (struct site_stats_entry){stack, process->first_thread + context.thread, *stats};
        else
            site_stats_deinit(stats);
    }
}

static void *site_stats_create(struct loader *loader)
{
    struct profile *profile = loader_profile(loader);
    struct collector *collector = xcalloc(1, sizeof(*collector));
    collector->loader = loader;
    collector->from_ns = profile->query.filter.from_ns;
    collector->to_ns = filter_end_ns(&profile->query.filter);
    collector->sites = heap_sites(profile_observer(profile, &heap_observer));
    memory_subscribe(loader, LARGE_BLOCK_BEGAN, large_block_began, collector);
    memory_subscribe(loader, LARGE_BLOCK_ENDED, block_ended, collector);
    memory_subscribe(loader, SMALL_BLOCK_ENDED, block_ended, collector);
    memory_subscribe(loader, BLOCKS_REPEATED, block_ended, collector);
    return collector;
}

static void site_stats_destroy(void *state)
{
    struct collector *collector = state;
    for (size_t i = 0; i < collector->kept_count; i++)
        site_stats_deinit(&collector->kept[i].stats);
    free(collector->kept);
    free(collector);
}

const struct observer site_stats_observer = {
    .needs = {&heap_observer},
    .create = site_stats_create,
    .end = site_stats_end,
    .destroy = site_stats_destroy,
};

const struct site_stats_entry *site_stats_list(const struct profile *profile, size_t *count)
{
    const struct collector *collector = profile_observer(profile, &site_stats_observer);
    *count = collector->kept_count;
    return collector->kept;
}
