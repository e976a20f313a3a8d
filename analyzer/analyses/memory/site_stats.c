#include "analyzer/analyses/memory/site_stats.h"

#include "analyzer/analyses/memory/heap.h"
#include "analyzer/base/alloc.h"

struct gatherer {
    struct loader *loader;
    struct heap *heap;
    uint64_t from_ns;
    uint64_t to_ns;
    struct site_stats_entry *kept;
    size_t kept_count;
    size_t kept_capacity;

    struct site_stats *sites; /* beside heap_sites() */
    size_t site_capacity;
};

void site_stats_merge(struct site_stats *site_stats, const struct site_stats *other)
{
    histogram_merge(&site_stats->sizes, &other->sizes);
    histogram_merge(&site_stats->lifetimes, &other->lifetimes);
    site_stats->growth += other->growth;
}

void site_stats_deinit(struct site_stats *site_stats)
{
    histogram_deinit(&site_stats->sizes);
    histogram_deinit(&site_stats->lifetimes);
}

static struct site_stats *site_stats_of(struct gatherer *gatherer, const struct block *block)
{
    gatherer->sites = array_reserve(gatherer->sites, sizeof(*gatherer->sites), block->site + 1,
                                    &gatherer->site_capacity);
    return &gatherer->sites[block->site];
}

/* A mapping may end in pieces, so its size is taken here. */
static void large_block_began(void *state, const struct block *block)
{
    struct gatherer *gatherer = state;
    uint64_t start_ns = block->context.time_ns;
    if (block->flags & BLOCK_MAPPING && start_ns >= gatherer->from_ns &&
        start_ns <= gatherer->to_ns)
        histogram_add(&site_stats_of(gatherer, block)->sizes, block->size, 1);
}

static __attribute__((noinline)) void add_any_block(struct gatherer *gatherer,
                                                    const struct block *block, uint64_t time_ns)
{
    uint64_t start_ns = block->context.time_ns;
    if (start_ns > gatherer->to_ns)
        return;
    struct site_stats *site_stats = site_stats_of(gatherer, block);
    bool outlives_window = time_ns > gatherer->to_ns || block->flags & BLOCK_AT_EXIT;
    if (start_ns < gatherer->from_ns) {
        site_stats->growth -=
            time_ns >= gatherer->from_ns && !outlives_window ? block_bytes(block) : 0;
        return;
    }
    site_stats->growth += outlives_window ? block_bytes(block) : 0;
    double count = block_count(block).value;
    if (!(block->flags & BLOCK_MAPPING))
        histogram_add(&site_stats->sizes, block->size, count);
    histogram_add(&site_stats->lifetimes, time_ns - start_ns, count);
}

/* Nearly each block of exact mode lives inside the window, and is like others of its site. */
static void block_ended(void *state, const struct block *block, uint64_t time_ns)
{
    struct gatherer *gatherer = state;
    uint64_t start_ns = block->context.time_ns;
    if (block->site < gatherer->site_capacity && start_ns >= gatherer->from_ns &&
        time_ns <= gatherer->to_ns && !(block->flags & (BLOCK_AT_EXIT | BLOCK_MAPPING)) &&
        block->chance >= 1) {
        struct site_stats *site_stats = &gatherer->sites[block->site];
        struct histogram_bin *size = histogram_find(&site_stats->sizes, block->size);
        struct histogram_bin *lifetime = histogram_find(&site_stats->lifetimes, time_ns - start_ns);
        if (size && lifetime) {
            histogram_bin_add(size, (double)(int64_t)block->size, 1);
            histogram_bin_add(lifetime, (double)(int64_t)(time_ns - start_ns), 1);
            return;
        }
    }
    add_any_block(gatherer, block, time_ns);
}

static void site_stats_end(void *state, struct profile_process *process)
{
    struct gatherer *gatherer = state;
    size_t count;
    const struct heap_site *sites = heap_sites(gatherer->heap, &count);
    for (size_t i = 0; i < count && i < gatherer->site_capacity; i++) {
        struct site_stats *site_stats = &gatherer->sites[i];
        struct sample_context context = sites[i].context;
        context.time_ns = gatherer->from_ns;
        enum node_id stack = 0;
        if ((site_stats->sizes.count || site_stats->growth != 0) &&
            loader_selects(gatherer->loader, &context))
            stack = loader_node(gatherer->loader, METRIC_ALLOC, context.stack);
        if (stack)
            *ARRAY_PUSH(gatherer->kept, gatherer->kept_count, gatherer->kept_capacity) =
                (struct site_stats_entry){stack, process->first_thread + context.thread,
                                          *site_stats};
        else
            site_stats_deinit(site_stats);
        *site_stats = (struct site_stats){0};
    }
}

static void *site_stats_create(struct loader *loader)
{
    struct profile *profile = loader_profile(loader);
    struct gatherer *gatherer = xcalloc(1, sizeof(*gatherer));
    gatherer->loader = loader;
    gatherer->from_ns = profile->query.filter.from_ns;
    gatherer->to_ns = filter_end_ns(&profile->query.filter);
    gatherer->heap = profile_observer(profile, &heap_observer);
    heap_listen(gatherer->heap, (struct heap_listener){.state = gatherer, .end = block_ended});
    heap_listen_to_large(gatherer->heap,
                         (struct heap_listener){gatherer, .begin = large_block_began});
    return gatherer;
}

static void site_stats_destroy(void *state)
{
    struct gatherer *gatherer = state;
    for (size_t i = 0; i < gatherer->kept_count; i++)
        site_stats_deinit(&gatherer->kept[i].site_stats);
    free(gatherer->kept);
    free(gatherer->sites);
    free(gatherer);
}

const struct observer site_stats_observer = {
    .needs = {&heap_observer},
    .create = site_stats_create,
    .end = site_stats_end,
    .destroy = site_stats_destroy,
};

const struct site_stats_entry *site_stats_entry(const struct profile *profile, size_t *count)
{
    const struct gatherer *gatherer = profile_observer(profile, &site_stats_observer);
    *count = gatherer->kept_count;
    return gatherer->kept;
}
