/* Turns --last and clock times into times of the run, and finds what PROFINJ_KEEP has left of it.
 */
#include <time.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/replay.h"
#include "analyzer/profile/loader.h"
#include "preload/common/compiler.h"

static uint64_t run_time_ns(const struct profile *profile, uint64_t realtime_ns)
{
    return SATURATING_SUB(realtime_ns, profile->start_realtime_ns);
}

uint64_t window_run_end_ns(const struct profile *profile, const struct dump_files *files)
{
    uint64_t end_ns = 0;
    for (const struct dump_file *file = files->items; file < files->items + files->count; file++) {
        uint64_t last_ns = run_time_ns(profile, file->ended_realtime_ns);
        AUTO_FREE char *error = NULL;
        struct dump_window newest = {.from_ns = run_time_ns(profile, file->newest_realtime_ns)};
        struct dump *dump =
            last_ns ? NULL
                    : dump_open_window(file->path, profile->start_realtime_ns, newest, &error);
        if (dump)
            last_ns = process_alive_until_ns(dump, files);
        if (dump && !last_ns)
            last_ns = dump_last_time_ns(dump);
        end_ns = MAX(end_ns, last_ns);
        dump_destroy(dump);
    }
    return end_ns;
}

static bool is_clock(struct moment moment)
{
    return moment.kind > MOMENT_ELAPSED;
}

/* Returns NULL, or why the window is empty. */
static char *resolve_times(struct profile *profile, const struct dump_files *files)
{
    struct filter *filter = &profile->query.filter;
    if (!filter->last_ns && !is_clock(filter->from) && !is_clock(filter->to))
        return NULL;
    uint64_t end_ns = window_run_end_ns(profile, files);
    uint64_t start = profile->start_realtime_ns, end = start + end_ns;
    uint64_t from = moment_realtime_ns(filter->from, start, end);
    uint64_t to = filter->to.kind ? moment_realtime_ns(filter->to, start, end) : end;
    if (filter->to.kind == MOMENT_TIME_OF_DAY && filter->from.kind == MOMENT_TIME_OF_DAY)
        to = moment_next_ns(filter->to, from);
    if (filter->last_ns)
        from = SATURATING_SUB(MIN(to, end), filter->last_ns);
    if (from >= to || from > end || to <= start)
        return xasprintf("%s: the run lasted from %s to %s, and no part of that is in the window",
                         profile->run_directory, readable_clock(start).text,
                         readable_clock(end).text);
    /* 0 would mean that there is no window. */
    if (filter->from.kind || filter->last_ns)
        filter->from_ns = MAX(run_time_ns(profile, from), 1);
    if (filter->to.kind)
        filter->to_ns = to - start;
    return NULL;
}

/* Leaves at least one, so that an empty window gives an empty report. */
static void drop_ended(const struct profile *profile, struct dump_files *files, uint64_t begin_ns)
{
    size_t count = 0;
    for (size_t i = 0; i < files->count; i++) {
        struct dump_file file = files->items[i];
        bool has_ended =
            file.ended_realtime_ns && run_time_ns(profile, file.ended_realtime_ns) < begin_ns;
        if (has_ended && (count || i + 1 < files->count))
            free(file.path);
        else
            files->items[count++] = file;
    }
    files->count = count;
}

char *window_resolve(struct profile *profile, struct dump_files *files)
{
    const struct filter *filter = &profile->query.filter;
    char *error = resolve_times(profile, files);
    /* Shares would be wrong if one process covered more time than another. */
    for (size_t i = 0; filter->pids.count == 0 && i < files->count; i++)
        profile->horizon_ns =
            MAX(profile->horizon_ns, run_time_ns(profile, files->items[i].horizon_realtime_ns));
    drop_ended(profile, files, MAX(profile->horizon_ns, filter->from_ns));
    return error;
}
