#include "analyzer/analyses/memory/heap_history.h"

#include "analyzer/analyses/memory/heap.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/id_map.h"

/* A site's latest change. Its `at_peak` is brought up to date only when the site changes again. */
struct open_change {
    size_t number; /* 1 + its index, or 0 */
    uint64_t peak_count;
};

struct recorder {
    struct heap_history history;
    struct loader *loader;
    const struct profile *profile;
    const struct heap_sites *sites;

    /* Of the process being replayed. */
    uint32_t process;
    size_t first_change; /* of the current bucket */
    size_t first_lifetime;
    struct id_map lifetime_ids;
    struct open_change *open; /* by site */
    size_t open_count;
    size_t open_capacity;
    int64_t bucket;
    double bytes;
    double peak_bytes; /* in the current bucket */
    uint64_t peak_count;
};

static int64_t bucket_of(const struct recorder *recorder, uint64_t time_ns)
{
    const struct profile *profile = recorder->profile;
    return time_ns < profile_begin_ns(profile) || !profile->bucket_ns
               ? -1
               : (int64_t)(time_ns / profile->bucket_ns);
}

static void catch_up(struct recorder *recorder, struct open_change *open)
{
    struct heap_change *change = &recorder->history.changes[open->number - 1];
    if (open->peak_count != recorder->peak_count)
        change->at_peak = change->at_end;
    open->peak_count = recorder->peak_count;
}

static void close_bucket(struct recorder *recorder)
{
    struct heap_history *history = &recorder->history;
    if (recorder->first_change < history->change_count)
        *ARRAY_PUSH(history->heights, history->height_count, history->height_capacity) =
            (struct heap_height){recorder->process, recorder->bucket, recorder->peak_bytes};
    size_t kept = recorder->first_change;
    for (size_t i = kept; i < history->change_count; i++) {
        const struct heap_change *change = &history->changes[i];
        struct open_change *open = &recorder->open[change->site - history->site_count];
        catch_up(recorder, open);
        open->number = 0;
        if (change->at_end.value != 0 || change->at_peak.value != 0)
            history->changes[kept++] = *change;
    }
    recorder->first_change = history->change_count = kept;
    recorder->peak_bytes = recorder->bytes;
}

static void change_site(struct recorder *recorder, uint32_t site, struct weight weight)
{
    struct heap_history *history = &recorder->history;
    while (recorder->open_count <= site)
        *ARRAY_PUSH(recorder->open, recorder->open_count, recorder->open_capacity) =
            (struct open_change){0};
    struct open_change *open = &recorder->open[site];
    if (!open->number) {
        *ARRAY_PUSH(history->changes, history->change_count, history->change_capacity) =
            (struct heap_change){history->site_count + site, .bucket = recorder->bucket};
        open->number = history->change_count;
    }
    catch_up(recorder, open);
    weight_add(&history->changes[open->number - 1].at_end, weight);
    recorder->bytes += weight.value;
}

/* Returns whether the event counts. `sign` is 1 for a block that begins, and else -1. */
static bool take_event(struct recorder *recorder, struct memory_event event, int sign)
{
    const struct block *block = event.block;
    if (block->flags & (BLOCK_MAPPING | BLOCK_AT_EXIT) ||
        event.time_ns > filter_end_ns(&recorder->profile->query.filter))
        return false;
    int64_t bucket = bucket_of(recorder, event.time_ns);
    if (bucket > recorder->bucket) {
        close_bucket(recorder);
        recorder->bucket = bucket;
    }
    change_site(recorder, block->site,
                (struct weight){sign * block_bytes(block), .samples = (uint64_t)sign});
    if (block->flags & BLOCK_IN_CHUNK)
        change_site(recorder, block->chunk.site,
                    (struct weight){.value = -sign * block->chunk.bytes});
    if (recorder->bytes > recorder->peak_bytes) {
        recorder->peak_bytes = recorder->bytes;
        recorder->peak_count++;
    }
    return true;
}

static void add_lifetime(struct recorder *recorder, uint32_t site, int64_t bucket,
                         struct weight weight)
{
    struct heap_history *history = &recorder->history;
    uint64_t buckets = (uint64_t)bucket << 32 | (uint32_t)recorder->bucket;
    size_t number =
        recorder->first_lifetime + id_map_intern(&recorder->lifetime_ids, buckets, site);
    if (number > history->lifetime_count)
        *ARRAY_PUSH(history->lifetimes, history->lifetime_count, history->lifetime_capacity) =
            (struct heap_lifetime){history->site_count + site, bucket,
                                   .freed_bucket = recorder->bucket};
    weight_add(&history->lifetimes[number - 1].weight, weight);
}

static void block_began(void *state, struct memory_event event)
{
    take_event(state, event, 1);
}

static void block_ended(void *state, struct memory_event event)
{
    struct recorder *recorder = state;
    const struct block *block = event.block;
    if (!take_event(recorder, event, -1))
        return;
    int64_t bucket = bucket_of(recorder, block->context.time_ns);
    if (bucket < 0 || bucket >= recorder->bucket)
        return;
    add_lifetime(recorder, block->site, bucket, block_weight(block));
    if (block->flags & BLOCK_IN_CHUNK)
        add_lifetime(recorder, block->chunk.site, bucket, block_chunk_weight(block));
}

static void history_begin(void *state, struct profile_process *process)
{
    struct recorder *recorder = state;
    recorder->process = process - recorder->profile->processes;
    recorder->first_lifetime = recorder->history.lifetime_count;
    recorder->open_count = 0;
    recorder->bucket = -1;
    recorder->bytes = recorder->peak_bytes = 0;
}

static void history_end(void *state, struct profile_process *process)
{
    struct recorder *recorder = state;
    struct heap_history *history = &recorder->history;
    close_bucket(recorder);
    id_map_deinit(&recorder->lifetime_ids);
    recorder->lifetime_ids = (struct id_map){0};
    for (size_t i = 0; i < recorder->open_count; i++) {
        struct sample_context context = recorder->sites->items[i].context;
        context.time_ns = profile_begin_ns(recorder->profile);
        enum node_id stack = loader_selects(recorder->loader, &context)
                                 ? loader_node(recorder->loader, METRIC_PEAK, context.stack)
                                 : NO_NODE;
        *ARRAY_PUSH(history->sites, history->site_count, history->site_capacity) =
            (struct history_site){stack, process->first_thread + context.thread};
    }
}

static void *history_create(struct loader *loader)
{
    struct recorder *recorder = xcalloc(1, sizeof(*recorder));
    recorder->loader = loader;
    recorder->profile = loader_profile(loader);
    recorder->sites = heap_sites(profile_observer(recorder->profile, &heap_observer));
    memory_subscribe(loader, SMALL_BLOCK_BEGAN, block_began, recorder);
    memory_subscribe(loader, LARGE_BLOCK_BEGAN, block_began, recorder);
    memory_subscribe(loader, SMALL_BLOCK_ENDED, block_ended, recorder);
    memory_subscribe(loader, LARGE_BLOCK_ENDED, block_ended, recorder);
    return recorder;
}

static void history_destroy(void *state)
{
    struct recorder *recorder = state;
    free(recorder->history.sites);
    free(recorder->history.changes);
    free(recorder->history.lifetimes);
    free(recorder->history.heights);
    id_map_deinit(&recorder->lifetime_ids);
    free(recorder->open);
    free(recorder);
}

const struct observer heap_history_observer = {
    .needs = {&heap_observer},
    .create = history_create,
    .begin = history_begin,
    .end = history_end,
    .destroy = history_destroy,
};

const struct heap_history *heap_history_of(const struct profile *profile)
{
    const struct recorder *recorder = profile_observer(profile, &heap_history_observer);
    return &recorder->history;
}
