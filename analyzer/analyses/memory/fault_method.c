#include <string.h>

#include "analyzer/analyses/memory/fault_owners.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/units.h"
#include "analyzer/views/report/run_warnings.h"

/* The method's text passes over fewer counted faults than this. */
static const double notable_share = 0.05;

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
