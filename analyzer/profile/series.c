/*
 * Adds weights up. During a replay they gather by the dump's own numbers, which costs a look at
 * an array. At its end each distinct entry is named, filtered and merged into the profile.
 */
#include "analyzer/base/alloc.h"
#include "analyzer/profile/loader.h"

enum {
    KEPT_FLAGS = DUMP_SAMPLE_KERNEL | DUMP_SAMPLE_MAJOR | SAMPLE_WAITING,
    LABEL_FLAGS = DUMP_SAMPLE_STARTUP | DUMP_SAMPLE_PROFILER,
};

void series_index_deinit(struct series_index *index)
{
    free(index->first);
    id_map_deinit(&index->later);
    *index = (struct series_index){0};
}

/* Adds the weight to the entry at `id`, if there is one and it agrees in all else. */
static inline bool merge(struct profile_series *series, uint32_t id,
                         const struct profile_entry *entry)
{
    if (id == 0)
        return false;
    struct profile_entry *other = &series->entries[id - 1];
    if (other->thread != entry->thread || other->flags != entry->flags ||
        other->region != entry->region || other->time_ns != entry->time_ns)
        return false;
    weight_add(&other->weight, entry->weight);
    return true;
}

static uint32_t append(struct profile_series *series, const struct profile_entry *entry)
{
    *ARRAY_PUSH(series->entries, series->count, series->capacity) = *entry;
    return series->count;
}

static void add_later(struct profile_series *series, struct series_index *index,
                      const struct profile_entry *entry)
{
    index->first =
        array_reserve(index->first, sizeof(*index->first), entry->stack + 1, &index->capacity);
    if (!index->first[entry->stack]) {
        index->first[entry->stack] = append(series, entry);
        return;
    }
    /* Two entries may share this key. They then take turns in the index, which is harmless. */
    uint64_t wide = (uint64_t)entry->stack << 32 | entry->thread;
    uint64_t mixed = (entry->time_ns + ((uint64_t)entry->region << 40)) * 0x9e3779b97f4a7c15;
    uint32_t narrow = entry->flags ^ mixed >> 32;
    if (!merge(series, id_map_find(&index->later, wide, narrow), entry))
        id_map_put(&index->later, wide, narrow, append(series, entry));
}

static inline void series_add(struct profile_series *series, struct series_index *index,
                              const struct profile_entry *entry)
{
    if (entry->stack >= index->capacity || !merge(series, index->first[entry->stack], entry))
        add_later(series, index, entry);
}

static inline bool selects_time_and_thread(const struct profile *profile,
                                           const struct sample_context *context)
{
    const struct filter *filter = &profile->query.filter;
    return context->time_ns >= filter->from_ns &&
           (!filter->to_ns || context->time_ns <= filter->to_ns) &&
           profile->threads[profile->loader->process->first_thread + context->thread].is_selected;
}

static bool selects_region(const struct profile *profile, struct region_use use)
{
    enum filter_calls calls = profile->query.filter.calls;
    return profile->regions[use.region].is_selected &&
           (calls == FILTER_ALL_CALLS ||
            (use.region && use.is_first_call == (calls == FILTER_FIRST_CALL)));
}

bool loader_selects(struct profile *profile, const struct sample_context *context)
{
    if (!profile->loader->has_filter)
        return true;
    return selects_time_and_thread(profile, context) &&
           selects_region(profile, region_tree_find(profile, context->region));
}

void loader_add(struct profile *profile, enum metric metric, const struct sample_context *context,
                struct weight weight)
{
    struct loader *loader = profile->loader;
    if (!(loader->adding & METRIC_BIT(metric)) || !selects_time_and_thread(profile, context))
        return;
    uint64_t bucket_ns = profile->bucket_ns;
    struct profile_entry entry = {
        .stack = loader->has_moving_code ? stacks_pin(profile, context->stack, context->time_ns)
                                         : context->stack,
        .thread = profile->query.detail == DETAIL_THREADS ? context->thread : 0,
        .region = context->region,
        .flags = context->flags & (KEPT_FLAGS | LABEL_FLAGS),
        .time_ns = bucket_ns ? context->time_ns - context->time_ns % bucket_ns : 0,
        .weight = weight,
    };
    struct tally *tally = &loader->tallies[metric];
    series_add(&tally->series, &tally->index, &entry);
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
    uint32_t first_thread = first_thread_of_entries(profile);
    series_index_deinit(&tally->index);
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
        entry.flags = (entry.flags & KEPT_FLAGS) | (use.is_first_call ? SAMPLE_FIRST_CALL : 0);
        series_add(series, &loader->indexes[metric], &entry);
        weight_add(&series->total, entry.weight);
    }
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
