/* Loads a run in one pass: each dump in turn is opened, replayed to the observers and closed. */
#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/dump/paths.h"
#include "analyzer/dump/replay.h"
#include "analyzer/profile/barriers.h"
#include "analyzer/profile/follow.h"
#include "analyzer/profile/loader.h"
#include "analyzer/profile/samples.h"
#include "preload/common/compiler.h"

static void loader_init(struct loader *loader, const struct query *query,
                        const struct observer_table *table)
{
    struct profile *profile = xcalloc(1, sizeof(*profile));
    profile->query = *query;
    profile->symbols = query->follower
                           ? follower_symbols(query->follower, &query->symbols)
                           : symbols_create(&profile->query.symbols, &profile->warnings);
    profile->observers = observers_create();
    *loader = (struct loader){
        .profile = profile,
        .table = table,
        .has_filter = filter_is_set(&query->filter) || query->follower,
        .cfg_cache.symbols = profile->symbols,
        .focus = patterns_create(&query->filter.focus),
        .ignore = patterns_create(&query->filter.ignore),
    };
    nodes_init(loader);
    region_tree_init(loader);
}

static void loader_deinit(struct loader *loader)
{
    patterns_destroy(loader->focus);
    patterns_destroy(loader->ignore);
    free(loader->matches);
    lineage_deinit(&loader->lineage);
    id_map_deinit(&loader->node_ids);
    id_map_deinit(&loader->call_ids);
    id_map_deinit(&loader->wait_ids);
    id_map_deinit(&loader->region_ids);
    free(loader->slow_calls.items);
    id_map_deinit(&loader->barrier_nodes);
    cfg_cache_deinit(&loader->cfg_cache);
    name_ids_deinit(&loader->region_names);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        series_index_deinit(&loader->indexes[metric]);
}

struct profile *loader_profile(const struct loader *loader)
{
    return loader->profile;
}

uint32_t loader_page_size(const struct loader *loader)
{
    return loader->process->dump->page_size;
}

void profile_destroy(struct profile *profile)
{
    observers_destroy(profile->observers);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        free(profile->series[metric].entries);
    for (size_t i = 0; i < profile->process_count; i++) {
        dump_destroy(profile->processes[i].dump);
        free(profile->processes[i].command);
        free(profile->processes[i].program);
        free(profile->processes[i].title);
        free(profile->processes[i].modules);
    }
    for (size_t i = 0; i < profile->wait_count; i++)
        free(profile->waits[i].name);
    for (size_t i = 0; i < profile->region_count; i++)
        free(profile->regions[i].name);
    for (size_t i = 0; i < profile->escape_count; i++) {
        free(profile->escapes[i].program);
        free(profile->escapes[i].problem);
    }
    free(profile->escapes);
    if (!profile->query.follower)
        symbols_destroy(profile->symbols);
    warnings_deinit(&profile->warnings);
    free(profile->run_directory);
    free(profile->nodes);
    free(profile->processes);
    free(profile->threads);
    free(profile->regions);
    free(profile->truncations);
    free(profile->calls);
    free(profile->waits);
    free(profile);
}

static enum metric default_metric(uint32_t modes)
{
    if (modes & DUMP_MODE_CPU)
        return METRIC_CPU;
    if (modes & DUMP_MODE_WALL)
        return METRIC_WALL;
    if (modes & DUMP_MODE_HEAP)
        return METRIC_ALLOC;
    return modes & DUMP_MODE_FAULTS ? METRIC_FAULTS : METRIC_CPU;
}

/* Judges by the headers alone. confirm_metrics drops what the dumps turn out to lack. */
static void choose_metrics(struct profile *profile, const struct dump_files *files)
{
    uint32_t modes = 0, possible = 0;
    for (size_t i = 0; i < files->count; i++) {
        modes |= files->items[i].modes;
        possible |= metrics_of_modes(files->items[i].modes);
    }
    const struct query *query = &profile->query;
    uint32_t wanted = query->metrics | query->required;
    profile->metric =
        query->required ? (enum metric)__builtin_ctz(query->required) : default_metric(modes);
    if (wanted & QUERY_DEFAULT_METRIC)
        wanted |= METRIC_BIT(default_metric(modes));
    profile->gathered = wanted & possible;
}

/* Returns NULL, or which required metric the run lacks. */
static char *confirm_metrics(struct profile *profile)
{
    profile->gathered &= profile->recorded;
    if (profile->gathered && !(profile->gathered & METRIC_BIT(profile->metric)))
        profile->metric = __builtin_ctz(profile->gathered);
    uint32_t missing = profile->query.required & ~profile->recorded;
    if (!missing)
        return NULL;
    const struct metric_info *info = &metric_table[__builtin_ctz(missing)];
    return xasprintf("%s: the metric %s was not recorded in this run; record it with %s",
                     profile->run_directory, info->name, info->setting);
}

static void start_observers(struct loader *loader)
{
    const struct profile *profile = loader->profile;
    observers_add(loader, &accounting_observer);
    for (const struct observer *const *always = loader->table->always; *always; always++)
        observers_add(loader, *always);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (profile->gathered & METRIC_BIT(metric))
            observers_add(loader, loader->table->metrics[metric].observer);
    }
    for (size_t i = 0; i < profile->query.observer_count; i++)
        observers_add(loader, profile->query.observers[i]);
}

/* The shortest of 1, 2, 5, 10... us that cuts the window into no more buckets than asked for. */
static uint64_t choose_bucket(const struct profile *profile, const struct dump_files *files)
{
    const struct query *query = &profile->query;
    if (query->bucket_ns || !query->bucket_count)
        return query->bucket_ns;
    uint64_t end_ns = window_run_end_ns(profile, files);
    if (query->filter.to_ns && query->filter.to_ns < end_ns)
        end_ns = query->filter.to_ns;
    uint64_t length = end_ns > profile_begin_ns(profile) ? end_ns - profile_begin_ns(profile) : 0;
    uint64_t bucket_ns = 1000;
    for (unsigned step = 0; bucket_ns < length / query->bucket_count; step++)
        bucket_ns = step % 3 == 1 ? bucket_ns / 2 * 5 : bucket_ns * 2;
    return bucket_ns;
}

static bool is_parallel(const struct profile_process *process)
{
    for (size_t i = 0; i < process->dump->module_count; i++) {
        if (process->modules[i] && module_is_openmp_runtime(process->modules[i]))
            return true;
    }
    return process->dump->header.rank >= 0;
}

static void load_process(struct loader *loader, struct profile_process *process)
{
    const struct profile *profile = loader->profile;
    loader->process = process;
    loader->metrics = profile->gathered & process->metrics;
    loader->is_parallel = is_parallel(process);
    stacks_begin(loader);
    observers_replay(loader);
    series_flush(loader);
    for (size_t i = 0; profile->gathered && i < process->dump->thread_count; i++) {
        struct profile_thread *thread = &profile->threads[process->first_thread + i];
        thread->creator_stack = loader_export_stack(loader, thread->facts->creator_stack);
    }
    stacks_end(loader);
    id_map_deinit(&loader->dump_regions);
    loader->is_parallel = false;
    loader->process = NULL;
    loader->metrics = 0;
}

/* Returns NULL, or why no dump could be opened. */
static char *read_dumps(struct loader *loader, const struct dump_files *files)
{
    struct profile *profile = loader->profile;
    for (size_t i = 0; i < files->count; i++)
        loader->bytes += (double)files->items[i].size;
    struct dump_window window = {profile_begin_ns(profile), .to_ns = profile->query.filter.to_ns};
    profile->processes = xcalloc(files->count, sizeof(*profile->processes));
    for (size_t i = 0; i < files->count; i++) {
        AUTO_FREE char *error = NULL;
        if (profile->query.follower)
            window.checkpoint =
                follower_checkpoint(profile->query.follower, profile, &files->items[i]);
        struct dump *dump =
            dump_open_window(files->items[i].path, profile->start_realtime_ns, window, &error);
        if (!dump && profile->process_count == 0 && i + 1 == files->count)
            return xstrdup(error);
        if (!dump) {
            if (!dump_file_is_gone(files->items[i].path))
                warnings_add(&profile->warnings, "unreadable-dump", "left out %s", error);
            continue;
        }
        struct profile_process *process = process_add(loader, dump);
        if (process->is_selected && dump_is_partial(dump) &&
            dump->begin_ns > profile_begin_ns(profile))
            profile->horizon_ns = dump->begin_ns;
        process->end_ns = process_alive_until_ns(dump, files);
        if (process->is_selected)
            load_process(loader, process);
        else
            process->last_record_ns = dump_last_time_ns(dump);
        process->end_ns = MAX(process->end_ns, process->last_record_ns);
        lineage_add(&loader->lineage, process);
        dump_close(dump);
        profile->recorded |= process->metrics;
        profile->end_ns = process->end_ns > profile->end_ns ? process->end_ns : profile->end_ns;
        loader->bytes_done += (double)files->items[i].size;
    }
    return NULL;
}

static char *read_run(struct loader *loader, struct dump_files *files)
{
    struct profile *profile = loader->profile;
    profile->run_directory = path_directory(files->items[0].path);
    profile->start_realtime_ns = files->items[0].start_realtime_ns;
    struct follower *follower = profile->query.follower;
    if (follower)
        follower_begin(follower, profile, files);
    char *error = window_resolve(profile, files);
    if (error)
        return error;
    profile->bucket_ns = choose_bucket(profile, files);
    choose_metrics(profile, files);
    start_observers(loader);
    error = read_dumps(loader, files);
    if (!error)
        error = confirm_metrics(profile);
    if (error)
        return error;
    /* A follower leaves out ended dumps, whose time would count as unrecorded. */
    if (follower)
        follower_end(follower, profile);
    else
        reconcile_run(loader, files);
    idle_waits_mark(profile);
    observers_finish(profile->observers);
    return NULL;
}

struct profile *profile_load(const struct query *query, const struct observer_table *table,
                             char **error)
{
    *error = filter_check(&query->filter);
    if (*error)
        return NULL;
    struct loader loader;
    loader_init(&loader, query, table);
    struct profile *profile = loader.profile;
    struct dump_files files;
    if (dump_files_find(query->paths, query->path_count, &profile->warnings, &files, error)) {
        *error = read_run(&loader, &files);
        dump_files_deinit(&files);
    }
    loader_deinit(&loader);
    if (!*error)
        return profile;
    profile_destroy(profile);
    return NULL;
}
