#include "analyzer/views/report/memory_notes.h"

#include "analyzer/analyses/memory/fault_owners.h"
#include "analyzer/analyses/memory/heap.h"
#include "analyzer/analyses/memory/residency.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/units.h"
#include "analyzer/views/report/run_warnings.h"

/* The method's text does not mention a smaller share of counted faults than this. */
static const double notable_share = 0.05;
static const double max_inferred_share = 0.1;

/* Why faults were counted and not sampled. Free it. */
static char *why_counted(int perf_errno)
{
    if (perf_errno)
        return perf_refusal_cause(perf_errno);
    return xstrdup("no thread took enough faults for a perf event to be opened");
}

struct fault_method fault_method(const struct profile *profile)
{
    static const char counting[] =
        "counted at each CPU sample and charged to its stack. Their owners come from the pages "
        "that became resident (mincore), and pairs are inferred from the time.";
    double sampled = 0, counted = 0;
    int perf_errno = 0;
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];
        sampled += (double)process->event_faults;
        counted += (double)process->counted_faults;
        if (process->is_selected && process->dump->header.perf_errno)
            perf_errno = process->dump->header.perf_errno;
    }
    if (sampled == 0) {
        AUTO_FREE char *why = why_counted(perf_errno);
        return (struct fault_method){
            "counted", xasprintf("Method: getrusage, because %s. Faults were %s", why, counting)};
    }
    const char *sampling =
        "Method: perf events, which give each sampled fault's stack and address.";
    if (counted < notable_share * sampled)
        return (struct fault_method){"perf", xstrdup(sampling)};
    return (struct fault_method){
        perf_errno ? "mixed" : "perf",
        xasprintf(
            "%s They missed %s of the faults, inside system calls or before they were opened. "
            "Those were %s",
            sampling, readable_share(counted / (sampled + counted)).text, counting)};
}

static void warn_unseen(struct profile *profile, const struct heap_caveats *caveats)
{
    const char *touched =
        profile->recorded & METRIC_BIT(METRIC_FAULTS)
            ? "`profinj report --metric faults --user-code` shows the code that first touched it"
            : "to see the code that first touched it, add `faults` to PROFINJ_MODE";
    const char *cause =
        caveats->is_static_data
            ? "most of it is static data, so arrays or the arena of a built-in allocator"
            : "it was mapped by the program or by a built-in allocator, such as a language "
              "runtime's; "
              "`profinj report --metric mapped` shows the stacks that called mmap";
    warnings_add(&profile->warnings, "unseen-allocator",
                 "%s of the resident memory of %s (pid %u) did not come from malloc, and is in no "
                 "heap figure: %s; %s",
                 readable_bytes(caveats->unseen_bytes).text, caveats->unseen_in->name,
                 caveats->unseen_in->dump->header.pid, cause, touched);
}

static void warn_about_heap(struct profile *profile)
{
    const uint32_t heap_metrics = METRIC_BIT(METRIC_ALLOC) | METRIC_BIT(METRIC_ALLOCS) |
                                  METRIC_BIT(METRIC_PEAK) | METRIC_BIT(METRIC_LIVE) |
                                  METRIC_BIT(METRIC_TEMP);
    if (!(profile->query.required & heap_metrics))
        return;
    struct heap_caveats caveats = heap_caveats(profile);
    if (caveats.unseen_in)
        warn_unseen(profile, &caveats);
    const struct profile_process *rough = caveats.rough_peak_in;
    if (rough && profile->gathered & METRIC_BIT(METRIC_PEAK))
        warnings_add(
            &profile->warnings, "rough-peak",
            "the peak heap of %s (pid %u) cannot be measured at this sampling period: the "
            "samples put it above what the process had resident, so it is likely too high; "
            "lower PROFINJ_HEAP, or set it to exact",
            rough->name, rough->dump->header.pid);
}

static const char *remedy_for_inferred(const struct profile *profile)
{
    int perf_errno = profile_perf_errno(profile);
    if (perf_errno)
        return perf_refusal_remedy(perf_errno);
    return profile_first_process(profile)->dump->header.heap_period
               ? "PROFINJ_HEAP=exact records every block"
               : "faults in system calls, or before a thread's perf event opens, have no address";
}

void warn_about_memory(struct profile *profile)
{
    warn_about_heap(profile);
    if (profile->gathered & METRIC_BIT(METRIC_UNTOUCHED) && residency_is_stale(profile))
        warnings_add(
            &profile->warnings, "stale-untouched",
            "untouched bytes may be too high: a process is still running, or its recording ended "
            "without a last measurement, as after a kill or Go's own exit, so pages that it first "
            "used near the end count as untouched");
    double inferred = fault_owners_inferred_share(profile);
    if (profile->query.required & METRIC_BIT(METRIC_FAULT_OWNERS) && inferred > max_inferred_share)
        warnings_add(&profile->warnings, "inferred-owners",
                     "the owners of %.0f%% of the faults are inferred from blocks that are near in "
                     "address or in time; %s",
                     100 * inferred, remedy_for_inferred(profile));
}
