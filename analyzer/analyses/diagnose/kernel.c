/* The `kernel` finding: a line that spends much CPU time in system calls. */
#include "analyzer/analyses/diagnose/detectors.h"
#include "analyzer/base/patterns.h"

/* Higher than MIN_SHARE, since bulk I/O also takes kernel time that the user cannot avoid. */
#define MIN_KERNEL_SHARE 0.20

static const char *const mapping_calls[] = {"mmap*", "munmap", "madvise", NULL};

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
        struct library_call call = library_call_of(profile, line->call_stack);
        if (name_matches(call.name, mapping_calls) &&
            findings_have(findings, FINDING_REFAULT, NULL))
            continue;
        findings_add(findings, FINDING_KERNEL, line->frame, ns / costs->cpu_ns)->kernel =
            (struct call_finding){call, ns};
    }
}
