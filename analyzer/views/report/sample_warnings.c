/* Warnings about too few or too rough samples. docs/accuracy.md lists the limits below. */
#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/units.h"
#include "analyzer/views/report/run_warnings.h"

enum {
    FEW_SAMPLES = 50,
    DEFAULT_HZ = 250,
    HIGHEST_HZ = 10000,
    DEFAULT_HEAP_PERIOD = 512 << 10,
};

static const double noticeable_share = 0.05;
static const double large_share = 0.1;

static const double shortest_wait_ns = 50e6;

static bool check_filter(struct profile *profile)
{
    if (!filter_is_set(&profile->query.filter))
        return true;
    bool is_empty = profile->gathered != 0;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        is_empty &= profile->series[metric].count == 0;
    if (is_empty || profile->totals.process_count == 0)
        warnings_add(&profile->warnings, "no-match",
                     "nothing matches the filters; the run lasted %s, and `profinj info` lists its "
                     "processes and threads",
                     readable_ns((double)profile->end_ns).text);
    return !is_empty;
}

bool has_short_processes(const struct profile *profile, const struct coverage *coverage)
{
    const size_t many = 10;
    size_t count = profile->totals.process_count;
    return coverage->hz && count >= many && coverage->cpu / (double)count < 5e9 / coverage->hz;
}

/* A clause that begins with `joint`; empty at the highest rate. The caller frees it. */
static char *faster_rate_advice(const struct profile *profile, const char *joint)
{
    const struct dump_header *header = &profile_first_process(profile)->dump->header;
    int perf_errno = profile_perf_errno(profile);
    bool can_raise = header->hz < HIGHEST_HZ;
    /* Without perf events, no timer fires more often than the kernel's tick. */
    if (perf_errno && (double)header->hz * header->kernel_tick_ns > 0.9e9)
        return xasprintf("%s%s%s", joint, perf_refusal_remedy(perf_errno),
                         can_raise ? " and raise PROFINJ_HZ" : "");
    return can_raise ? xasprintf("%sraise PROFINJ_HZ", joint) : xstrdup("");
}

/* The total that reports show. */
static double shown_cpu_ns(const struct coverage *coverage)
{
    return coverage->cpu + coverage->exit + coverage->escaped;
}

static struct readable cpu_share(const struct coverage *coverage, double ns)
{
    return readable_share(ns / shown_cpu_ns(coverage));
}

static void check_length(struct profile *profile, const struct coverage *coverage)
{
    if (coverage->paused > 0 && coverage->cpu == 0) {
        warnings_add(
            &profile->warnings, "no-samples",
            "no samples: recording was paused whenever the program ran; see PROFINJ_DELAY, "
            "PROFINJ_TOGGLE and profinj_pause");
        return;
    }
    /* A longer run would not help, and another warning says what would. */
    if (coverage->escaped > coverage->cpu && profile_has_notable_escapes(profile))
        return;
    struct readable used = readable_ns(shown_cpu_ns(coverage)),
                    interval = readable_ns(1e9 / coverage->hz);
    AUTO_FREE char *count =
        coverage->samples == 0
            ? xstrdup("no samples")
            : xasprintf("only %.0f sample%s", coverage->samples, coverage->samples == 1 ? "" : "s");
    bool was_paused = coverage->paused > 0;
    AUTO_FREE char *faster = faster_rate_advice(profile, ", or ");
    const char *longer = was_paused ? "record it longer" : "run it longer";
    if (has_short_processes(profile, coverage))
        longer = "its processes are too short to sample; run `profinj processes`, which needs no "
                 "samples";
    warnings_add(&profile->warnings, coverage->samples == 0 ? "no-samples" : "few-samples",
                 "%s: the program used %s of CPU%s and the interval is %s; %s%s", count, used.text,
                 was_paused ? " while recording was on," : "", interval.text, longer, faster);
}

/* For a metric that is not sampled by the timer. */
static const char *remedy_for_few(const struct profile *profile)
{
    enum metric metric = profile->metric;
    int perf_errno = profile_perf_errno(profile);
    if (metric == METRIC_EVENT)
        return "lower the period in PROFINJ_EVENT";
    if (metric_table[metric].modes & DUMP_MODE_LOCKS)
        return "give it more work";
    if (metric_table[metric].modes & DUMP_MODE_FAULTS)
        return perf_errno ? perf_refusal_remedy(perf_errno) : "set PROFINJ_FAULTS=exact";
    return "lower PROFINJ_HEAP, or set it to exact";
}

static void warn_of_few(struct profile *profile, struct weight total)
{
    const struct metric_info *metric = &metric_table[profile->metric];
    AUTO_FREE char *more = metric->unit == METRIC_UNIT_NS && !(metric->modes & DUMP_MODE_LOCKS)
                               ? faster_rate_advice(profile, ", or ")
                               : xasprintf(", or %s", remedy_for_few(profile));
    if (total.samples == 0)
        warnings_add(&profile->warnings, "no-samples",
                     "no samples of %s: too little for the sampling to see; run the program "
                     "longer%s",
                     metric->name, more);
    else
        warnings_add(&profile->warnings, "few-samples",
                     "only %u sample%s of %s, so shares are rough; run the program longer%s",
                     (unsigned)total.samples, total.samples == 1 ? "" : "s", metric->name, more);
}

/* Whether a total of 0 may only mean that sampling missed every block. */
static bool is_sampled_heap(const struct profile *profile, enum metric metric)
{
    return metric_table[metric].modes == DUMP_MODE_HEAP && metric != METRIC_MAPPED &&
           metric != METRIC_UNTOUCHED && profile->processes[0].dump->header.heap_period != 0;
}

static void check_count(struct profile *profile, const struct coverage *coverage)
{
    enum metric metric = profile->metric;
    struct weight total = profile->series[metric].total;
    bool is_time = metric == METRIC_CPU || metric == METRIC_WALL;
    if (total.samples >= FEW_SAMPLES)
        return;
    /* A shorter period would not show memory that bypasses the hooks. */
    if (total.samples == 0 && is_sampled_heap(profile, metric) &&
        warnings_count(&profile->warnings, "unseen-allocator"))
        return;
    if (is_time && coverage->samples < FEW_SAMPLES && coverage->hz &&
        (metric == METRIC_CPU || total.samples == 0))
        check_length(profile, coverage);
    else if (total.samples == 0 ? total.value > 0 || is_sampled_heap(profile, metric)
                                : weight_error(total) > large_share * total.value)
        warn_of_few(profile, total);
}

/* A thread that was killed, or still runs, never recorded how long it waited for a CPU. */
static double most_unknown_runnable_ns(const struct profile *profile)
{
    double preemptions = 0;
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];
        double switches = (double)process->status.usage.involuntary_switches;
        bool is_unknown = false;
        for (size_t j = 1; j < process->dump->thread_count; j++) {
            is_unknown |= process->dump->threads[j].end_ns == DUMP_NEVER;
            switches -= (double)process->dump->threads[j].usage.involuntary_switches;
        }
        preemptions += process->is_selected && is_unknown ? fmax(switches, 0) : 0;
    }
    return preemptions * MAX_PREEMPTION_NS;
}

static const char *remedy_for_waiting(const struct profile *profile)
{
    if (profile->recorded & METRIC_BIT(METRIC_WALL))
        return "pass --metric wall";
    return profile->recorded & METRIC_BIT(METRIC_LOCK_WAIT) ? "run `profinj locks`"
                                                            : "record it with PROFINJ_MODE=wall";
}

static void check_waiting(struct profile *profile, const struct coverage *coverage)
{
    const struct usage *usage = &profile->totals.usage;
    double elapsed = (double)profile->totals.elapsed_ns - coverage->paused;
    double waited = elapsed - coverage->cpu - coverage->exit - coverage->escaped -
                    coverage->runnable - most_unknown_runnable_ns(profile);
    /* One that was only ever preempted did not wait: the machine was busy. */
    bool never_blocked = usage->voluntary_switches == 0 && usage->involuntary_switches > 0;
    if (waited < fmax(shortest_wait_ns, profile_child_runnable_ns(profile)) ||
        waited < elapsed / 2 || never_blocked)
        return;
    /* Nothing tells whether an unrecorded program waited, or for what. */
    if (profile_escapes_hide_waiting(profile))
        return;
    warnings_add(&profile->warnings, "mostly-waiting",
                 "the program mostly waited: it used %s of CPU in %s, and CPU samples do not show "
                 "waiting; %s to see where",
                 readable_ns(coverage->cpu).text, readable_ns(elapsed).text,
                 remedy_for_waiting(profile));
}

static bool is_ignored(const struct profile *profile, const char *label)
{
    const struct filter_words *ignored = &profile->query.filter.ignore;
    for (size_t i = 0; i < ignored->count; i++) {
        if (strcmp(ignored->items[i], label) == 0)
            return true;
    }
    return false;
}

static void check_unsampled(struct profile *profile, const struct coverage *coverage)
{
    /* Any run has a few intervals of each kind. */
    double least = fmax(noticeable_share * coverage->cpu, 5e9 / coverage->hz);
    double missed = coverage->unsampled + coverage->guessed;
    AUTO_FREE char *faster = faster_rate_advice(profile, "; for short ones, ");
    if (coverage->unsampled > least || missed > 2 * least)
        warnings_add(
            &profile->warnings, "unsampled",
            "%s of the CPU time went unsampled, as in threads that are shorter than the "
            "interval of %s or that block the signal: %s shows as [unsampled] and %s under "
            "likely stacks; `profinj info` lists the threads%s",
            cpu_share(coverage, missed).text, readable_ns(1e9 / coverage->hz).text,
            readable_ns(coverage->unsampled).text, readable_ns(coverage->guessed).text, faster);
    if (coverage->startup > 2 * least && !is_ignored(profile, "[startup]"))
        warnings_add(&profile->warnings, "startup",
                     "%s of the CPU time was used before sampling began, and shows as [startup]: "
                     "exec, loading and constructors; %s",
                     cpu_share(coverage, coverage->startup).text,
                     profile->totals.process_count > 1
                         ? "each process pays that once, and `profinj processes` lists them"
                         : "LD_DEBUG=statistics shows how much of it is the dynamic loader's");
    if (coverage->late > least)
        warnings_add(
            &profile->warnings, "late-samples",
            "%s of the CPU time was sampled late, while the signal was held up, and may be "
            "charged to the code that came after; set PROFINJ_SIGNAL to a signal that the "
            "program leaves alone",
            cpu_share(coverage, coverage->late).text);
}

static void check_bias(struct profile *profile)
{
    struct weight total = profile->series[profile->metric].total;
    if (!weight_is_biased(total))
        return;
    int perf_errno = profile_perf_errno(profile);
    AUTO_FREE char *cause = perf_refusal_cause(perf_errno);
    warnings_add(
        &profile->warnings, "biased-samples",
        "the shares are biased: they may be far off and short functions missing, though totals are "
        "right. For %s of the time, threads shared a core or ran in short bursts, which only perf "
        "events sample evenly, but %s; record on an idle machine if this one was busy, or %s",
        readable_share(total.biased / total.value).text, cause, perf_refusal_remedy(perf_errno));
}

static const char *own_cost_advice(const struct profile *profile, const struct coverage *coverage)
{
    const struct dump *dump = profile_first_process(profile)->dump;
    if (has_short_processes(profile, coverage))
        return "it starts anew in each process; --ignore '[profiler]' leaves that out";
    if (dump->header.heap_period < DEFAULT_HEAP_PERIOD && dump->header.modes & DUMP_MODE_HEAP)
        return "for times, record without PROFINJ_HEAP";
    if (profile->call_count)
        return "for times, record without counting calls";
    if (coverage->hz > DEFAULT_HZ)
        return "for times, record with a lower PROFINJ_HZ";
    if (dump->header.modes & (DUMP_MODE_HEAP | DUMP_MODE_FAULTS | DUMP_MODE_LOCKS))
        return profile->metric == METRIC_WALL ? "for times, record with PROFINJ_MODE=wall alone"
                                              : "for times, record with PROFINJ_MODE=cpu";
    return "--ignore '[profiler]' leaves it out";
}

static void check_own_cost(struct profile *profile, const struct coverage *coverage)
{
    if (coverage->profiler > fmax(2 * large_share * coverage->cpu, 10e9 / coverage->hz) &&
        !is_ignored(profile, "[profiler]"))
        warnings_add(&profile->warnings, "profiler-cost",
                     "%s of the CPU time is profinj's own, and shows as [profiler], so the program "
                     "is faster without it; %s",
                     cpu_share(coverage, coverage->profiler).text,
                     own_cost_advice(profile, coverage));
}

static void check_rate(struct profile *profile, const struct coverage *coverage)
{
    double tick_ns = profile_first_process(profile)->dump->header.kernel_tick_ns;
    bool is_above_tick = coverage->hz * tick_ns > 1.1e9;
    double expected = coverage->sampled / 1e9 * coverage->hz;
    if (expected < FEW_SAMPLES || coverage->samples >= expected * (is_above_tick ? 0.75 : 0.5))
        return;
    AUTO_FREE char *refusal = perf_refusal_text(profile);
    AUTO_FREE char *cause =
        refusal ? xasprintf("%s; to sample faster than the kernel's tick, %s", refusal,
                            perf_refusal_remedy(profile_perf_errno(profile)))
                : xstrdup("time in the kernel is sampled only at its tick");
    warnings_add(
        &profile->warnings, "low-rate",
        "the rate achieved is %.0f Hz, not the %u Hz asked for (%s); totals are right, and "
        "a longer run gives more samples",
        coverage->samples / expected * coverage->hz, coverage->hz,
        is_above_tick ? cause
                      : "a long system call takes one sample, and on a busy machine a thread can "
                        "run between the kernel's ticks");
}

void warn_about_preempted_calls(const struct profile *slow, struct warnings *warnings)
{
    double count = (double)slow->slow_calls.count,
           left_out = (double)slow->slow_calls.preempted_count;
    if (left_out <= noticeable_share * count)
        return;
    const struct filter *filter = &slow->query.filter;
    warnings_add(
        warnings, "region-preempted",
        "the machine was busy: %s of at least %s calls of %s that took over %s were slow only "
        "because they waited for a CPU, and their samples are left out; %s to see that wait",
        readable_count(left_out).text, readable_count(count).text,
        filter->regions.count == 1 ? filter->regions.items[0] : "the regions",
        readable_ns((double)filter->slower_than_ns).text,
        slow->recorded & METRIC_BIT(METRIC_WALL) ? "pass --metric wall"
                                                 : "record with PROFINJ_MODE=wall");
}

void warn_about_samples(struct profile *profile)
{
    warn_about_preempted_calls(profile, &profile->warnings);
    if (!check_filter(profile) || !profile->gathered)
        return;
    struct coverage coverage = profile_coverage(profile);
    check_count(profile, &coverage);
    if (profile->metric == METRIC_CPU && !(profile->gathered & METRIC_BIT(METRIC_WALL)))
        check_waiting(profile, &coverage);
    if (metric_table[profile->metric].unit == METRIC_UNIT_NS && coverage.hz) {
        check_unsampled(profile, &coverage);
        check_bias(profile);
        check_own_cost(profile, &coverage);
        check_rate(profile, &coverage);
    }
    warn_about_faults(profile, &coverage);
    warn_about_stacks(profile);
}
