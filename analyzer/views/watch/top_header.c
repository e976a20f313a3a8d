#include <math.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/profile/follow.h"
#include "analyzer/views/watch/top.h"
#include "preload/common/compiler.h"

void top_prepare(struct query *query, enum metric metric)
{
    /* Time is split so that a thread's latest stack can be told. */
    query->bucket_ns = 500000000;
    query->required = 0;
    query->metrics = METRIC_BIT(metric) | METRIC_BIT(METRIC_CPU) | METRIC_BIT(METRIC_WALL) |
                     METRIC_BIT(METRIC_LIVE);
}

double top_window_ns(const struct profile *profile)
{
    return (double)MAX(SATURATING_SUB(profile->end_ns, profile_begin_ns(profile)), 1);
}

/* An idle process records nothing, so the kernel is asked. NAN for one on another host. */
static double resident_bytes(const struct profile_process *process)
{
    AUTO_FREE char *path = xasprintf("/proc/%u/statm", process->dump->header.pid);
    FILE *file = process->is_running ? fopen(path, "re") : NULL;
    char line[128], *second;
    bool is_read = file && fgets(line, sizeof(line), file);
    if (file)
        fclose(file);
    if (!is_read || !strtoull(line, &second, 10))
        return NAN;
    return strtod(second, NULL) * getpagesize();
}

char *top_summary(const struct profile *profile)
{
    AUTO_FREE bool *is_alive = xcalloc(profile->process_count, sizeof(*is_alive));
    size_t processes = 0, threads = 0;
    double resident = 0, heap = profile->gathered & METRIC_BIT(METRIC_LIVE) ? 0 : NAN;
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];
        is_alive[i] = process->is_selected && process_is_alive(profile, process);
        processes += is_alive[i];
        resident += is_alive[i] ? resident_bytes(process) : 0;
    }
    if (processes == 0)
        return xstrdup("No process is running; `profinj report` reads a finished run");
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct profile_thread *thread = &profile->threads[i];
        threads +=
            is_alive[thread->process] && thread->facts->tid && thread->facts->end_ns == DUMP_NEVER;
    }
    const struct profile_series *live = &profile->series[METRIC_LIVE];
    for (size_t i = 0; i < live->count; i++) {
        if (is_alive[profile->threads[live->entries[i].thread].process])
            heap += live->entries[i].weight.value;
    }
    double load = profile->gathered & METRIC_BIT(METRIC_CPU)
                      ? profile->series[METRIC_CPU].total.value / top_window_ns(profile)
                      : NAN;
    return xasprintf("Processes %zu  Threads %zu  CPU %s  Heap %s  Resident %s", processes, threads,
                     readable_share(load).text, readable_bytes(heap).text,
                     readable_bytes(resident).text);
}
