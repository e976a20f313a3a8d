/* Warnings about page faults whose lines are guessed or unknown. */
#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/units.h"
#include "analyzer/profile/samples.h"
#include "analyzer/views/report/run_warnings.h"

enum {
    FEW_FAULTS = 1000
};

static const double noticeable_share = 0.05;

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
        remedy = "most processes were short, and `profinj report --metric faults --by process` "
                 "has their exact counts";
    else if (perf_errno)
        remedy = perf_refusal_remedy(perf_errno);
    else if (!profile->processes[0].dump->header.fault_period)
        remedy = "unless they are in system calls, set PROFINJ_FAULTS=exact";
    warnings_add(&profile->warnings, "unplaced-faults",
                 "%s of the page faults show as " UNPLACED_LABEL ": no perf event saw them, and "
                 "they took too little time for a CPU sample to fall in one; %s",
                 readable_share(unplaced / series->total.value).text, remedy);
}

void warn_about_faults(struct profile *profile, const struct coverage *coverage)
{
    if (profile->gathered & (METRIC_BIT(METRIC_FAULTS) | METRIC_BIT(METRIC_FAULT_OWNERS)))
        check_fault_method(profile, coverage);
    if (profile->gathered & METRIC_BIT(METRIC_FAULTS))
        check_unplaced(profile, coverage);
}
