/* Warnings about too few or too rough samples. docs/accuracy.md lists the limits below. */
#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/units.h"
#include "analyzer/profile/samples.h"
#include "analyzer/views/report/run_warnings.h"

enum {
    FEW_SAMPLES = 50,
    FEW_FAULTS = 1000,
    DEFAULT_HZ = 250,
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

static bool has_short_processes(const struct profile *profile, const struct coverage *coverage)
{
    const size_t many = 10;
    size_t count = profile->totals.process_count;
    return coverage->hz && count >= many && coverage->cpu / (double)count < 5e9 / coverage->hz;
}

/* Without perf events, no timer fires more often than the kernel's tick. */
static char *faster_rate_advice(const struct profile *profile)
{
    const struct dump_header *header = &profile_first_process(profile)->dump->header;
    int perf_errno = profile_perf_errno(profile);
    if (perf_errno && (double)header->hz * header->kernel_tick_ns > 0.9e9)
        return xasprintf("%s and raise PROFINJ_HZ", perf_refusal_remedy(perf_errno));
    return xstrdup("raise PROFINJ_HZ");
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
    struct readable used = readable_ns(coverage->cpu), interval = readable_ns(1e9 / coverage->hz);
    AUTO_FREE char *count =
        coverage->samples == 0
            ? xstrdup("no samples")
            : xasprintf("only %.0f sample%s", coverage->samples, coverage->samples == 1 ? "" : "s");
    bool was_paused = coverage->paused > 0;
    AUTO_FREE char *faster = faster_rate_advice(profile);
    const char *longer = was_paused ? "record it longer" : "run it longer";
    if (has_short_processes(profile, coverage))
        longer = "its processes are too short to sample; use --by process, which needs no samples";
    warnings_add(&profile->warnings, coverage->samples == 0 ? "no-samples" : "few-samples",
                 "%s: the program used %s of CPU%s and the interval is %s; %s, or %s", count,
                 used.text, was_paused ? " while recording was on," : "", interval.text, longer,
                 faster);
}

static const char *remedy_for_few(const struct profile *profile)
{
    enum metric metric = profile->metric;
    int perf_errno = profile_perf_errno(profile);
    if (metric == METRIC_EVENT)
        return "lower the period in PROFINJ_EVENT";
    if (metric_table[metric].modes & DUMP_MODE_LOCKS)
        return "give it more work";
    if (metric_table[metric].unit == METRIC_UNIT_NS)
        return "raise PROFINJ_HZ";
    if (metric_table[metric].modes & DUMP_MODE_FAULTS)
        return perf_errno ? perf_refusal_remedy(perf_errno) : "set PROFINJ_FAULTS=exact";
    return "lower PROFINJ_HEAP, or set it to exact";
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
    const char *name = metric_table[metric].name;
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
    else if (total.samples == 0 && (total.value > 0 || is_sampled_heap(profile, metric)))
        warnings_add(&profile->warnings, "no-samples",
                     "no samples of %s: too little for the sampling to see; %s", name,
                     remedy_for_few(profile));
    else if (weight_error(total) > large_share * total.value)
        warnings_add(&profile->warnings, "few-samples",
                     "only %u sample%s of %s, so shares are rough; run the program longer, or %s",
                     (unsigned)total.samples, total.samples == 1 ? "" : "s", name,
                     remedy_for_few(profile));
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

static void check_unsampled(struct profile *profile, const struct coverage *coverage)
{
    /* Any run has a few intervals of each kind. */
    double least = fmax(noticeable_share * coverage->cpu, 5e9 / coverage->hz);
    double missed = coverage->unsampled + coverage->guessed;
    AUTO_FREE char *faster = faster_rate_advice(profile);
    if (coverage->unsampled > least || missed > 2 * least)
        warnings_add(
            &profile->warnings, "unsampled",
            "%s of the CPU time went unsampled, as in threads that are shorter than the "
            "interval of %s or that block the signal: %s shows as [unsampled] and %s under "
            "likely stacks; `profinj info` lists the threads; for short ones, %s",
            readable_share(missed / coverage->cpu).text, readable_ns(1e9 / coverage->hz).text,
            readable_ns(coverage->unsampled).text, readable_ns(coverage->guessed).text, faster);
    if (coverage->startup > 2 * least)
        warnings_add(&profile->warnings, "startup",
                     "%s of the CPU time was used before sampling began, and shows as [startup]: "
                     "exec, loading and constructors; %s",
                     readable_share(coverage->startup / coverage->cpu).text,
                     profile->totals.process_count > 1
                         ? "each process pays that once, and --by process lists them"
                         : "LD_DEBUG=statistics shows how much of it is the dynamic loader's");
    if (coverage->late > least)
        warnings_add(
            &profile->warnings, "late-samples",
            "%s of the CPU time was sampled late, while the signal was held up, and may be "
            "charged to the code that came after; set PROFINJ_SIGNAL to a signal that the "
            "program leaves alone",
            readable_share(coverage->late / coverage->cpu).text);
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
    if (coverage->hz > DEFAULT_HZ)
        return "for times, record with a lower PROFINJ_HZ";
    if (dump->header.modes & (DUMP_MODE_HEAP | DUMP_MODE_FAULTS | DUMP_MODE_LOCKS))
        return "for times, record with PROFINJ_MODE=cpu";
    return "--ignore '[profiler]' leaves it out";
}

static void check_own_cost(struct profile *profile, const struct coverage *coverage)
{
    if (coverage->profiler > fmax(2 * large_share * coverage->cpu, 10e9 / coverage->hz))
        warnings_add(&profile->warnings, "profiler-cost",
                     "%s of the CPU time is profinj's own, and shows as [profiler], so the program "
                     "is faster without it; %s",
                     readable_share(coverage->profiler / coverage->cpu).text,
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

static void check_fault_method(struct profile *profile, const struct coverage *coverage)
{
    AUTO_FREE char *refusal = perf_refusal_text(profile);
    bool matters = coverage->counted_faults >= FEW_FAULTS || profile->metric == METRIC_FAULTS ||
                   profile->metric == METRIC_FAULT_OWNERS;
    if (refusal && matters && coverage->counted_faults > coverage->event_faults)
        warnings_add(
            &profile->warnings, "fault-method",
            "page faults are charged to the nearest CPU sample, because %s, so their total "
            "is right but their lines may be wrong; for true lines, %s",
            refusal, perf_refusal_remedy(profile_perf_errno(profile)));
}

static void check_unplaced(struct profile *profile, const struct coverage *coverage)
{
    const struct location *mark = symbols_placeholder(profile->symbols, UNPLACED_LABEL);
    const struct profile_series *series = &profile->series[METRIC_FAULTS];
    double unplaced = 0;
    for (size_t i = 0; i < series->count; i++) {
        if (profile->nodes[series->entries[i].stack].location == mark)
            unplaced += series->entries[i].weight.value;
    }
    if (unplaced <= fmax(noticeable_share * series->total.value, FEW_FAULTS))
        return;
    int perf_errno = profile_perf_errno(profile);
    const char *remedy = "run it longer, or look for the read or mmap that fills new memory";
    if (has_short_processes(profile, coverage))
        remedy = "most processes were short, and --by process has their exact counts";
    else if (perf_errno)
        remedy = perf_refusal_remedy(perf_errno);
    else if (!profile->processes[0].dump->header.fault_period)
        remedy = "unless they are in system calls, set PROFINJ_FAULTS=exact";
    warnings_add(&profile->warnings, "unplaced-faults",
                 "%s of the page faults show as " UNPLACED_LABEL ": no perf event saw them, and "
                 "they took too little time for a CPU sample to fall in one; %s",
                 readable_share(unplaced / series->total.value).text, remedy);
}

/* Why libunwind or Zydis failed in a selected process, or NULL. */
static const char *decoder_failure(const struct profile *profile)
{
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct dump_text *note =
            dump_text(profile->processes[i].dump, DUMP_TEXT_DECODER_FAILURE);
        if (note && profile->processes[i].is_selected)
            return note->text;
    }
    return NULL;
}

static void check_decoders(struct profile *profile)
{
    const char *failure = decoder_failure(profile);
    if (failure)
        warnings_add(&profile->warnings, "decoder-failed",
                     "one of profinj's own decoders failed, so callers may be missing or guessed: "
                     "%s; reinstall profinj, or build it with another version of that library",
                     failure);
}

static void warn_truncated(struct profile *profile, double share, const struct module *module)
{
    const char *advice = "build that code with unwind tables or -fno-omit-frame-pointer";
    if (decoder_failure(profile))
        advice = "the likely cause is the failure of profinj's decoder";
    else if (module->is_generated)
        advice = "have the runtime keep frame pointers";
    warnings_add(&profile->warnings, "truncated-stacks",
                 "%s of the metric %s is in stacks that are cut, mostly in %s, and stands under "
                 "[truncated], so its callers' totals are too low; %s",
                 readable_share(share).text, metric_table[profile->metric].name, module->name,
                 advice);
}

/* Uses the metric that is shown, since allocations and CPU samples have different stacks. */
static void check_truncated(struct profile *profile)
{
    const struct location *mark = symbols_placeholder(profile->symbols, "[truncated]");
    AUTO_FREE struct weight *below = profile_self_weights(profile, profile->metric);
    AUTO_FREE double *by_module =
        xcalloc(symbols_module_count(profile->symbols), sizeof(*by_module));
    const struct module *worst = mark->module;
    double cut = 0;
    for (size_t i = profile->node_count - 1; i > 0; i--) {
        const struct profile_node *node = &profile->nodes[i];
        const struct module *module = node->location->module;
        below[node->parent].value += below[i].value;
        cut += node->location == mark ? below[i].value : 0;
        if (profile->nodes[node->parent].location != mark)
            continue;
        by_module[module->id] += below[i].value;
        worst = by_module[module->id] > by_module[worst->id] ? module : worst;
    }
    if (cut > noticeable_share * below[0].value)
        warn_truncated(profile, cut / below[0].value, worst);
}

/* Warns about missing debug information, in modules that have or call much of the metric. */
static void check_detail(struct profile *profile)
{
    size_t module_count = symbols_module_count(profile->symbols), count = 0;
    AUTO_FREE const struct module **modules = xcalloc(module_count, sizeof(*modules));
    AUTO_FREE double *shares = xcalloc(module_count, sizeof(*shares));
    const struct profile_series *series = &profile->series[profile->metric];
    for (size_t i = 0; i < series->count; i++) {
        const struct profile_entry *entry = &series->entries[i];
        const struct profile_node *leaf = &profile->nodes[profile_code_leaf(profile, entry->stack)];
        if (leaf->kind != NODE_CODE)
            continue;
        const struct module *own = leaf->location->module;
        const struct module *caller =
            profile->nodes[profile_user_leaf(profile, entry->stack)].location->module;
        const struct module *involved[] = {own, caller != own ? caller : NULL};
        for (size_t k = 0; k < ARRAY_LENGTH(involved) && involved[k]; k++) {
            double *share = &shares[involved[k]->id];
            if (*share >= noticeable_share)
                continue;
            *share += entry->weight.value / series->total.value;
            if (*share >= noticeable_share)
                modules[count++] = involved[k];
        }
    }
    symbols_warn_undetailed(profile->symbols, modules, count);
}

void warn_about_samples(struct profile *profile)
{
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
    if (profile->gathered & (METRIC_BIT(METRIC_FAULTS) | METRIC_BIT(METRIC_FAULT_OWNERS)))
        check_fault_method(profile, &coverage);
    if (profile->gathered & METRIC_BIT(METRIC_FAULTS))
        check_unplaced(profile, &coverage);
    check_decoders(profile);
    check_truncated(profile);
    check_detail(profile);
}
