/*
 * Adds weights up. During a replay they gather by the dump's own numbers, which costs one probe of
 * a table. At its end each distinct entry is named, filtered and merged into the profile.
 */
#include "analyzer/base/alloc.h"
#include "analyzer/profile/loader.h"

enum {
    KEPT_FLAGS = DUMP_SAMPLE_KERNEL | DUMP_SAMPLE_MAJOR | ORIGIN_WAITING,
    LABEL_FLAGS = DUMP_SAMPLE_STARTUP | DUMP_SAMPLE_PROFILER,
};

/* Without an index, the entry is just appended. */
static inline void series_add(struct profile_series *series, struct id_map *index,
                              const struct profile_entry *entry)
{
    /* Two entries may share this key. They then take turns in the index, which is harmless. */
    uint64_t wide = (uint64_t)entry->stack << 32 | entry->thread;
    uint32_t narrow =
        entry->flags ^
        (((entry->time_ns + ((uint64_t)entry->region << 40)) * 0x9e3779b97f4a7c15) >> 32);
    uint32_t id = index ? id_map_find(index, wide, narrow) : 0;
    if (id) {
        struct profile_entry *same = &series->entries[id - 1];
        if (same->time_ns == entry->time_ns && same->region == entry->region &&
            same->flags == entry->flags) {
            weight_add(&same->weight, entry->weight);
            return;
        }
    }
    *ARRAY_PUSH(series->entries, series->count, series->capacity) = *entry;
    if (index)
        id_map_put(index, wide, narrow, series->count);
}

static inline bool selects_time_and_thread(const struct profile *profile,
                                           const struct origin *origin)
{
    const struct filter *filter = &profile->query.filter;
    return origin->time_ns >= filter->from_ns &&
           (!filter->to_ns || origin->time_ns <= filter->to_ns) &&
           profile->threads[profile->loader->process->first_thread + origin->thread].is_selected;
}

static bool selects_region(const struct profile *profile, struct region_use use)
{
    enum filter_calls calls = profile->query.filter.calls;
    return profile->regions[use.region].is_selected &&
           (calls == FILTER_ALL_CALLS ||
            (use.region && use.is_first_call == (calls == FILTER_FIRST_CALL)));
}

bool profile_selects(struct profile *profile, const struct origin *origin)
{
    return selects_time_and_thread(profile, origin) &&
           selects_region(profile, region_tree_find(profile, origin->region));
}

void profile_add(struct profile *profile, enum metric metric, const struct origin *origin,
                 struct weight weight)
{
    struct loader *loader = profile->loader;
    if (!(loader->adding & METRIC_BIT(metric)) || !selects_time_and_thread(profile, origin))
        return;
    uint64_t bucket_ns = profile->bucket_ns;
    struct profile_entry entry = {
        .stack = loader->has_moving_code ? stacks_pin(profile, origin->stack, origin->time_ns)
                                         : origin->stack,
        .thread = profile->query.detail == DETAIL_THREADS ? origin->thread : 0,
        .region = origin->region,
        .flags = origin->flags & (KEPT_FLAGS | LABEL_FLAGS),
        .time_ns = bucket_ns ? origin->time_ns - origin->time_ns % bucket_ns : 0,
        .weight = weight,
    };
    struct tally *tally = &loader->tallies[metric];
    series_add(&tally->series, bucket_ns == 1 ? NULL : &tally->index, &entry);
}

/* Processes of no rank share their entries, as those of the first, where the query allows. */
static bool shares_entries(const struct profile *profile, const struct profile_process *process)
{
    return profile->query.detail == DETAIL_RANKS && process->dump->header.rank < 0;
}

static uint32_t first_thread_of_entries(const struct profile *profile)
{
    const struct profile_process *process = profile->loader->process;
    if (shares_entries(profile, process)) {
        process = profile->processes;
        while (!process->is_selected || !shares_entries(profile, process))
            process++;
    }
    return process->first_thread;
}

static void flush_metric(struct profile *profile, enum metric metric)
{
    struct loader *loader = profile->loader;
    struct tally *tally = &loader->tallies[metric];
    struct profile_series *series = &profile->series[metric];
    struct id_map own = {0};
    struct id_map *index =
        shares_entries(profile, loader->process) ? &loader->merged[metric] : &own;
    uint32_t first_thread = first_thread_of_entries(profile);
    id_map_deinit(&tally->index);
    for (size_t i = 0; i < tally->series.count; i++) {
        struct profile_entry entry = tally->series.entries[i];
        struct region_use use = region_tree_find(profile, entry.region);
        if (!selects_region(profile, use) || (entry.weight.value == 0 && entry.weight.samples == 0))
            continue;
        entry.stack = stacks_show(profile, metric, entry.stack, entry.flags);
        if (!entry.stack)
            continue;
        entry.thread += first_thread;
        entry.region = use.region;
        entry.flags = (entry.flags & KEPT_FLAGS) | (use.is_first_call ? ORIGIN_FIRST_CALL : 0);
        series_add(series, profile->bucket_ns == 1 ? NULL : index, &entry);
        weight_add(&series->total, entry.weight);
    }
    id_map_deinit(&own);
    free(tally->series.entries);
    *tally = (struct tally){0};
}

void series_flush(struct profile *profile)
{
    const struct loader *loader = profile->loader;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct profile_series *series = &loader->tallies[metric].series;
        for (size_t i = 0; i < series->count; i++)
            stacks_expect(profile, series->entries[i].stack);
    }
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (loader->tallies[metric].series.count)
            flush_metric(profile, metric);
    }
}
