#include "analyzer/profile/coverage.h"

#include <math.h>

uint64_t profile_losses(const struct profile *profile, enum dump_loss kind)
{
    uint64_t count = 0;
    for (size_t i = 0; i < profile->process_count; i++) {
        if (profile->processes[i].is_selected)
            count += profile->processes[i].dump->header.losses[kind];
    }
    return count;
}

int profile_perf_errno(const struct profile *profile)
{
    int error = 0;
    for (size_t i = 0; !error && i < profile->process_count; i++)
        error = profile->processes[i].dump->header.perf_errno;
    return error;
}

bool profile_has_notable_escapes(const struct profile *profile)
{
    const double least_share = 0.01, least_ns = 1e6;
    double ns = 0;
    for (size_t i = 0; i < profile->escape_count; i++) {
        if (profile->escapes[i].has_unknown_time)
            return true;
        ns += (double)profile->escapes[i].cpu_ns;
    }
    return ns > fmax(least_share * (double)usage_cpu_ns(&profile->totals.usage), least_ns);
}

bool profile_escapes_hide_waiting(const struct profile *profile)
{
    /* Less than this share of the elapsed time is no explanation, even on a busy machine. */
    const double least_share = 0.02;
    double ns = 0;
    for (size_t i = 0; i < profile->escape_count; i++)
        ns += profile->escapes[i].has_unknown_time ? INFINITY : (double)profile->escapes[i].cpu_ns;
    return ns > least_share * (double)profile->totals.elapsed_ns;
}

double profile_child_runnable_ns(const struct profile *profile)
{
    double children = fmax((double)profile->totals.process_count - 1, 0);
    return fmin(children, (double)profile->totals.usage.involuntary_switches) * MAX_PREEMPTION_NS;
}

static void cover_thread(struct coverage *coverage, const struct profile_thread *thread)
{
    coverage->samples += (double)thread->cpu_samples;
    coverage->sampled += (double)thread->sampled_ns;
    coverage->unsampled += (double)thread->unsampled_ns;
    coverage->guessed += (double)thread->guessed_ns;
    coverage->late += (double)thread->late_ns;
    coverage->runnable += (double)thread->facts->runnable_ns;
}

struct coverage profile_coverage(const struct profile *profile)
{
    struct coverage coverage = {0};
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];
        if (!process->is_selected)
            continue;
        coverage.event_faults += (double)process->event_faults;
        coverage.counted_faults += (double)process->counted_faults;
        coverage.paused = fmax(coverage.paused, (double)process->paused_ns);
        if (!(process->metrics & METRIC_BIT(METRIC_CPU)))
            continue;
        coverage.hz = coverage.hz ? coverage.hz : process->dump->header.hz;
        coverage.cpu += (double)process->recorded_ns + (double)process->unrecorded_ns;
        coverage.startup += (double)process->startup_ns;
        coverage.exit += (double)process->exit_ns;
        coverage.escaped += (double)process->escaped_ns;
        coverage.profiler += (double)process->profiler_ns;
        coverage.unsampled += (double)process->unrecorded_ns;
        coverage.stacks.whole += process->stacks.whole;
        coverage.stacks.recovered += process->stacks.recovered;
        coverage.stacks.truncated += process->stacks.truncated;
        for (size_t j = 0; j < process->dump->thread_count; j++)
            cover_thread(&coverage, &profile->threads[process->first_thread + j]);
    }
    return coverage;
}

double profile_expected_samples(const struct profile *profile, const struct profile_thread *thread)
{
    const struct profile_process *process = &profile->processes[thread->process];
    if (!(process->metrics & METRIC_BIT(METRIC_CPU)))
        return 0;
    const struct dump_header *header = &process->dump->header;
    bool is_partial = header->flags & DUMP_WINDOWED || header->stop != DUMP_STOP_NONE;
    uint64_t recorded_ns = thread->sampled_ns + thread->unsampled_ns + thread->guessed_ns;
    return (double)(is_partial ? recorded_ns : thread->cpu_ns) * header->hz / 1e9;
}
