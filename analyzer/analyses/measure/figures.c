#include "analyzer/analyses/measure/figures.h"

#include <string.h>

#include "analyzer/analyses/measure/caveats.h"
#include "analyzer/base/alloc.h"
#include "preload/common/event.h"

static const double memory_bound_ipc = 0.5;
/* The assumed wait for a CPU after each preemption, if the run did not record it. */
static const double preemption_ns = 20e6;
/* The kernel splits CPU time by where its ticks fell, and this is five of them at 250 Hz. */
static const double shortest_split_ns = 20e6;

struct allocated {
    double count;
    double bytes;
    bool is_partial;
};

static void *create_allocated(struct loader *loader)
{
    (void)loader;
    return xcalloc(1, sizeof(struct allocated));
}

static void add_allocated(void *state, const struct record *record)
{
    struct allocated *allocated = state;
    allocated->count += (double)record->allocated.blocks;
    allocated->bytes += (double)record->allocated.bytes;
}

static void check_allocated(void *state, struct profile_process *process)
{
    struct allocated *allocated = state;
    const struct dump_header *header = &process->dump->header;
    allocated->is_partial |= header->end == DUMP_END_NONE || header->stop != DUMP_STOP_NONE;
}

static const struct observer allocated_observer = {
    .kinds = KIND_BIT(DUMP_ALLOCATED),
    .create = create_allocated,
    .record = add_allocated,
    .end = check_allocated,
    .destroy = free,
};

void figures_count_allocations(struct query *query)
{
    query_add_observer(query, &allocated_observer);
}

bool figures_counted_allocations(const struct profile *profile, double *blocks, double *bytes)
{
    const struct allocated *exact = profile_observer(profile, &allocated_observer);
    if (!exact || exact->is_partial || exact->count == 0 || !allocations_are_counted(profile) ||
        filter_is_set(&profile->query.filter) || profile->horizon_ns)
        return false;
    for (size_t i = 0; i < profile->process_count; i++) {
        if (profile->processes[i].dump->header.flags & (DUMP_WINDOWED | DUMP_HAS_POOLS))
            return false;
    }
    *blocks = exact->count;
    *bytes = exact->bytes;
    return true;
}

void figures_prepare(struct query *query)
{
    query->metrics = METRIC_BIT(METRIC_ALLOC) | METRIC_BIT(METRIC_ALLOCS);
    figures_count_allocations(query);
}

static void set_usage(struct figures *figures, uint64_t elapsed_ns, const struct usage *usage)
{
    double *values = figures->values;
    values[FIGURE_ELAPSED] = (double)elapsed_ns;
    values[FIGURE_USER] = (double)usage->user_ns;
    values[FIGURE_KERNEL] = (double)usage->kernel_ns;
    values[FIGURE_CPU] = values[FIGURE_USER] + values[FIGURE_KERNEL];
    values[FIGURE_CPUS] = values[FIGURE_CPU] / values[FIGURE_ELAPSED];
    values[FIGURE_MAJOR_FAULTS] = (double)usage->major_faults;
    values[FIGURE_FAULTS] = (double)usage->minor_faults + values[FIGURE_MAJOR_FAULTS];
    values[FIGURE_INVOLUNTARY_SWITCHES] = (double)usage->involuntary_switches;
    values[FIGURE_SWITCHES] =
        (double)usage->voluntary_switches + values[FIGURE_INVOLUNTARY_SWITCHES];
}

static uint64_t ns_of(struct timeval time)
{
    return time.tv_sec * UINT64_C(1000000000) + time.tv_usec * UINT64_C(1000);
}

void figures_set_usage(struct figures *figures, uint64_t elapsed_ns, const struct rusage *usage)
{
    set_usage(figures, elapsed_ns,
              &(struct usage){ns_of(usage->ru_utime), ns_of(usage->ru_stime), usage->ru_minflt,
                              usage->ru_majflt, usage->ru_nvcsw, usage->ru_nivcsw});
    figures->values[FIGURE_PEAK_RESIDENT] = (double)usage->ru_maxrss * 1024;
}

static void set_allocations(struct figures *figures, const struct profile *profile)
{
    const struct allocated *exact = profile_observer(profile, &allocated_observer);
    bool has_samples = profile->gathered & METRIC_BIT(METRIC_ALLOCS);
    if (!allocations_are_counted(profile) || (exact->is_partial && !has_samples))
        return;
    figures->estimates_allocations = exact->is_partial;
    figures->values[FIGURE_ALLOCATIONS] =
        exact->is_partial ? profile->series[METRIC_ALLOCS].total.value : exact->count;
    figures->values[FIGURE_ALLOCATED] =
        exact->is_partial ? profile->series[METRIC_ALLOC].total.value : exact->bytes;
}

static void set_counters(struct figures *figures, const struct counters *counters)
{
    double cycles = NAN;
    double instructions = NAN;
    for (size_t i = 0; i < counters->count; i++) {
        const struct counter *counter = &counters->items[i];
        double count = counter->problem ? NAN : count_scaled(&counter->count);
        figures->values[FIGURE_FIRST_COUNTER + i] = count;
        struct event event;
        if (strchr(counter->name, '/') ||
            !event_parse(substring_trim(counter->name, strlen(counter->name)), &event) ||
            event.type != PERF_TYPE_HARDWARE)
            continue;
        if (event.config[0] == PERF_COUNT_HW_CPU_CYCLES)
            cycles = count;
        else if (event.config[0] == PERF_COUNT_HW_INSTRUCTIONS)
            instructions = count;
    }
    figures->values[FIGURE_IPC] = cycles > 0 ? instructions / cycles : NAN;
}

struct figures figures_of(const struct profile *profile)
{
    struct figures figures = {0};
    for (size_t i = 0; i < FIGURE_COUNT; i++)
        figures.values[i] = NAN;
    if (!profile)
        return figures;
    set_usage(&figures, profile->totals.elapsed_ns, &profile->totals.usage);
    figures.values[FIGURE_PEAK_RESIDENT] = (double)profile->totals.peak_resident;
    double runnable = 0;
    for (size_t i = 0; i < profile->thread_count; i++)
        if (profile->processes[profile->threads[i].process].is_selected)
            runnable += (double)profile->threads[i].facts->runnable_ns;
    figures.values[FIGURE_RUNNABLE] = runnable > 0 ? runnable : NAN;
    set_allocations(&figures, profile);
    set_counters(&figures, profile_observer(profile, &counters_observer));
    return figures;
}

struct figures figures_mean(const struct figures *runs, size_t count)
{
    struct figures mean = {0};
    for (const struct figures *run = runs; run < runs + count; run++) {
        mean.estimates_allocations |= run->estimates_allocations;
        for (size_t i = 0; i < FIGURE_COUNT; i++)
            mean.values[i] += run->values[i] / (double)count;
    }
    return mean;
}

struct spread figures_spread(const struct figures *runs, size_t count, size_t figure)
{
    struct spread spread = {figures_mean(runs, count).values[figure], NAN, NAN, NAN};
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        double value = runs[i].values[figure];
        squares += (value - spread.mean) * (value - spread.mean);
        spread.min = fmin(spread.min, value);
        spread.max = fmax(spread.max, value);
    }
    if (count > 1)
        spread.deviation = sqrt(squares / (double)(count - 1));
    return spread;
}

struct run_verdict figures_judge(const struct figures *figures)
{
    const double *values = figures->values;
    /* Waiting for a CPU on a busy machine is not the program's doing. */
    double runnable = values[FIGURE_RUNNABLE] > 0
                          ? values[FIGURE_RUNNABLE]
                          : values[FIGURE_INVOLUNTARY_SWITCHES] * preemption_ns;
    double blocked = values[FIGURE_ELAPSED] - values[FIGURE_CPU] - runnable;
    bool has_slept = values[FIGURE_SWITCHES] > values[FIGURE_INVOLUNTARY_SWITCHES];
    struct run_verdict verdict = {
        .bottleneck = BOTTLENECK_COMPUTING,
        .is_too_short = values[FIGURE_CPU] < shortest_split_ns,
        .cpu_ns = values[FIGURE_CPU],
        .blocked_share = blocked / values[FIGURE_ELAPSED],
        .kernel_share = values[FIGURE_KERNEL] / values[FIGURE_CPU],
        .ipc = values[FIGURE_IPC],
    };
    if (blocked > values[FIGURE_CPU] && has_slept)
        verdict.bottleneck = BOTTLENECK_BLOCKED;
    else if (values[FIGURE_KERNEL] > values[FIGURE_USER])
        verdict.bottleneck = BOTTLENECK_KERNEL;
    else if (!verdict.is_too_short && verdict.ipc < memory_bound_ipc)
        verdict.bottleneck = BOTTLENECK_MEMORY;
    return verdict;
}
