/*
 * Sums weights into entries. During a replay they are summed by the dump's own ids, at the cost of
 * an array lookup. When the process ends, the sums are symbolized, filtered and put in the profile.
 */
#include "analyzer/base/alloc.h"
#include "analyzer/profile/loader.h"

enum {
    KEPT_FLAGS = DUMP_SAMPLE_KERNEL | DUMP_SAMPLE_MAJOR | SAMPLE_WAITING | SAMPLE_RUNNABLE,
    LABEL_FLAGS = DUMP_SAMPLE_STARTUP | DUMP_SAMPLE_PROFILER,
};

void series_index_deinit(struct series_index *index)
{
    free(index->first);
    id_map_deinit(&index->later);
    *index = (struct series_index){0};
}

/* Adds the weight to the entry at `id`, if there is one and its other members are equal. */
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

static uint32_t append(struct profile_series *series, struct series_index *index,
                       const struct profile_entry *entry)
{
    *ARRAY_PUSH(series->entries, series->count, index->entry_capacity) = *entry;
    return series->count;
}

static void series_add_slowly(struct profile_series *series, struct series_index *index,
                              uint32_t key, const struct profile_entry *entry)
{
    index->first =
        array_reserve(index->first, sizeof(*index->first), key + 1, &index->first_capacity);
    if (!index->first[key]) {
        index->first[key] = append(series, index, entry);
        return;
    }
    /* If two entries collide here, each displaces the other, which only makes more entries. */
    uint64_t wide = (uint64_t)key << 32 | entry->thread;
    uint64_t mixed = (entry->time_ns + ((uint64_t)entry->region << 40)) * 0x9e3779b97f4a7c15;
    uint32_t narrow = entry->flags ^ mixed >> 32;
    if (!merge(series, id_map_find(&index->later, wide, narrow), entry))
        id_map_put(&index->later, wide, narrow, append(series, index, entry));
}

/* `key` is the id of the entry's stack, of whichever kind the series has. */
static inline void series_add(struct profile_series *series, struct series_index *index,
                              uint32_t key, const struct profile_entry *entry)
{
    if (key >= index->first_capacity || !merge(series, index->first[key], entry))
        series_add_slowly(series, index, key, entry);
}

bool loader_selects_call(const struct loader *loader, const struct sample_context *context)
{
    return !loader->profile->query.filter.slower_than_ns ||
           slow_calls_contain(&loader->slow_calls, context);
}

static inline bool selects_time_and_thread(const struct loader *loader,
                                           const struct sample_context *context)
{
    const struct filter *filter = &loader->profile->query.filter;
    return context->time_ns >= filter->from_ns && context->time_ns <= filter_end_ns(filter) &&
           loader->profile->threads[loader->process->first_thread + context->thread].is_selected &&
           loader_selects_call(loader, context);
}

static bool selects_region(const struct loader *loader, struct region_use use)
{
    enum filter_calls calls = loader->profile->query.filter.calls;
    return loader->profile->regions[use.region].is_selected &&
           (calls == FILTER_ALL_CALLS ||
            (use.region && use.is_first_call == (calls == FILTER_FIRST_CALL)));
}

bool loader_selects(const struct loader *loader, const struct sample_context *context)
{
    if (!loader->has_filter)
        return true;
    return selects_time_and_thread(loader, context) &&
           selects_region(loader, region_tree_find(loader, context->region));
}

/* Idle threads and uneven teams can be recognized only from each thread's own time. */
static bool keeps_threads(const struct loader *loader, enum metric metric)
{
    return loader->profile->query.detail == DETAIL_THREADS || metric == METRIC_WALL ||
           (metric == METRIC_CPU && loader->is_parallel);
}

void loader_add_to(struct loader *loader, enum metric metric, const struct sample_context *context,
                   enum loader_stack stack, struct weight weight)
{
    if (!(loader->metrics & METRIC_BIT(metric)) || !selects_time_and_thread(loader, context))
        return;
    if (loader->has_timed_jit_code)
        stack = stacks_at_time(loader, stack, context->time_ns);
    uint64_t bucket_ns = loader->profile->bucket_ns;
    struct profile_entry entry = {
        .thread = keeps_threads(loader, metric) ? context->thread : 0,
        .region = context->region,
        .flags = context->flags & (KEPT_FLAGS | LABEL_FLAGS),
        .time_ns = bucket_ns ? context->time_ns - context->time_ns % bucket_ns : 0,
        .weight = weight,
    };
    struct pending_series *pending = &loader->pending[metric];
    size_t count = pending->series.count;
    series_add(&pending->series, &pending->index, stack, &entry);
    if (pending->series.count > count)
        *ARRAY_PUSH(pending->stacks, count, pending->stack_capacity) = stack;
}

/* With DETAIL_RANKS, all processes without an MPI rank use the entries of the first of them. */
static bool shares_entries(const struct loader *loader, const struct profile_process *process)
{
    return loader->profile->query.detail == DETAIL_RANKS && process->dump->header.rank < 0;
}

static uint32_t first_thread_of_entries(const struct loader *loader)
{
    const struct profile_process *process = loader->process;
    if (shares_entries(loader, process)) {
        process = loader->profile->processes;
        while (!process->is_selected || !shares_entries(loader, process))
            process++;
    }
    return process->first_thread;
}

static void flush_metric(struct loader *loader, enum metric metric)
{
    struct pending_series *pending = &loader->pending[metric];
    struct profile_series *series = &loader->profile->series[metric];
    uint32_t first_thread = keeps_threads(loader, metric) ? loader->process->first_thread
                                                          : first_thread_of_entries(loader);
    series_index_deinit(&pending->index);
    for (size_t i = 0; i < pending->series.count; i++) {
        struct profile_entry entry = pending->series.entries[i];
        struct region_use use = region_tree_find(loader, entry.region);
        if (!selects_region(loader, use) || (entry.weight.value == 0 && entry.weight.samples == 0))
            continue;
        entry.stack = stacks_filtered_node(loader, metric, pending->stacks[i], entry.flags);
        if (!entry.stack)
            continue;
        entry.thread += first_thread;
        entry.region = use.region;
        entry.flags = (entry.flags & KEPT_FLAGS) | (use.is_first_call ? SAMPLE_FIRST_CALL : 0);
        series_add(series, &loader->indexes[metric], entry.stack, &entry);
        weight_add(&series->total, entry.weight);
    }
    free(pending->series.entries);
    free(pending->stacks);
    *pending = (struct pending_series){0};
}

void series_flush(struct loader *loader)
{
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        for (size_t i = 0; i < loader->pending[metric].series.count; i++)
            stacks_prefetch(loader, loader->pending[metric].stacks[i]);
    }
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (loader->pending[metric].series.count)
            flush_metric(loader, metric);
    }
}

void series_add_label(struct loader *loader, struct profile_process *process, enum metric metric,
                      const struct sample_context *context, const char *label, uint64_t amount)
{
    struct profile *profile = loader->profile;
    if (amount == 0 || !(profile->gathered & process->metrics & METRIC_BIT(metric)))
        return;
    loader->process = process;
    uint64_t time_ns = context->time_ns;
    struct profile_entry entry = {
        .stack = node_for_label(loader, 0, label),
        .thread = first_thread_of_entries(loader),
        .flags = context->flags,
        .time_ns = profile->bucket_ns ? time_ns - time_ns % profile->bucket_ns : 0,
        .weight.value = (double)amount,
    };
    struct node_matches matches = loader->matches[entry.stack];
    if (loader_selects(loader, context) && matches.is_focused && !matches.is_ignored) {
        series_add(&profile->series[metric], &loader->indexes[metric], entry.stack, &entry);
        weight_add(&profile->series[metric].total, entry.weight);
    }
    loader->process = NULL;
}
