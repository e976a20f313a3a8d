#include <math.h>

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/diagnose/detectors.h"
#include "analyzer/base/alloc.h"
#include "analyzer/views/render/units.h"

/* Input and output in large pieces take kernel time too, and there is little to do about that. */
#define MIN_KERNEL_SHARE 0.20

static const char *const mapping_calls[] = {"mmap*", "munmap", "madvise", NULL};

static const char *advice_for(const char *call)
{
    static const char *const transfers[] = {"*read*", "*write*", "send*", "recv*", NULL};
    static const char *const locks[] = {"*futex*", "*lll_*", "pthread_*", "sem_*", "*yield", NULL};
    if (name_matches(call, locks))
        return "Take the lock or wake the other thread less often, as by passing work in batches.";
    if (name_matches(call, transfers))
        return "If each call moves little, buffer the data and flush it less often.";
    return "Make the call less often: keep its result, or do more with each one.";
}

void detect_kernel(const struct profile *profile, const struct line_costs *costs,
                   struct findings *findings)
{
    double all_ns = 0;
    for (size_t i = 0; i < costs->count; i++)
        all_ns += costs->lines[i].system_calls.value;
    if (all_ns < MIN_KERNEL_SHARE * costs->cpu_ns)
        return;
    for (size_t i = 0; i < costs->count; i++) {
        const struct line_cost *line = &costs->lines[i];
        double ns = line->system_calls.value;
        if (ns < MIN_SHARE * costs->cpu_ns || !is_enough_kernel_time(line->system_calls))
            continue;
        const char *call = stack_call_name(profile, line->call_stack);
        if (name_matches(call, mapping_calls) && findings_have(findings, "refault", NULL))
            continue;

        struct finding *finding =
            findings_add(findings, "kernel", line->frame, ns / costs->cpu_ns, "CPU");
        AUTO_FREE char *description = stack_call_description(profile, line->call_stack);
        finding_say(finding, "Spends %s in the kernel, in calls of %s.", readable_ns(ns).text,
                    description);
        finding->advice = advice_for(call);
        finding_note_text(finding, "call", call);
        finding_note(finding, "kernel_ns", round(ns));
    }
}
