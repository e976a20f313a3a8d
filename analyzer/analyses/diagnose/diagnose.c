#include "analyzer/analyses/diagnose/diagnose.h"

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/diagnose/cpu_owners.h"
#include "analyzer/analyses/diagnose/detectors.h"
#include "analyzer/analyses/diagnose/last_phase.h"
#include "analyzer/analyses/diagnose/relevance.h"
#include "analyzer/analyses/diagnose/sites.h"
#include "analyzer/analyses/measure/counters.h"
#include "analyzer/base/alloc.h"

void diagnose_prepare(struct query *query)
{
    query->metrics |= METRIC_BIT(METRIC_CPU) | METRIC_BIT(METRIC_WALL) | METRIC_BIT(METRIC_PEAK) |
                      METRIC_BIT(METRIC_FAULT_OWNERS) | METRIC_BIT(METRIC_UNTOUCHED) |
                      METRIC_BIT(METRIC_FAULTS) | METRIC_BIT(METRIC_EVENT) |
                      METRIC_BIT(METRIC_LOCK_WAIT) | METRIC_BIT(METRIC_LOCK_HOLDERS) |
                      METRIC_BIT(METRIC_CPU_OWNERS);
    query_add_observer(query, &cpu_owners_observer);
    query_add_observer(query, &sites_observer);
    query_add_observer(query, &last_phase_observer);
    query_add_observer(query, &counters_observer);
}

/* Lost time matters more than memory, so a share of memory is divided by 4 for the ranking. */
static double cost_of(const struct finding *finding)
{
    if (finding->kind == FINDING_CONTENTION)
        return finding->contention.lost_share;
    bool is_memory = finding->kind == FINDING_GROWTH || finding->kind == FINDING_UNTOUCHED;
    return is_memory ? finding->share / 4 : finding->share;
}

static int compare_costs(const void *left, const void *right)
{
    return COMPARE(cost_of(right), cost_of(left));
}

/* Samples of a perf event are extra evidence: they never create or remove a finding. */
static void add_event_share(const struct profile *profile, struct finding *finding)
{
    const struct profile_series *events = &profile->series[METRIC_EVENT];
    if (events->total.samples < MIN_SAMPLES)
        return;
    double here = 0;
    for (size_t i = 0; i < events->count; i++) {
        const struct frame *frame = blame_frame(profile, events->entries[i].stack);
        if (frame && frame->function == finding->frame->function)
            here += events->entries[i].weight.value;
    }
    finding->event = dump_setting(profile_first_process(profile)->dump, "EVENT");
    finding->event_share = here / events->total.value;
}

void findings_init(const struct profile *profile, struct findings *findings)
{
    *findings = (struct findings){0};
    struct line_costs costs;
    line_costs_init(profile, &costs);
    detect_slow_loops(profile, &costs, findings);
    for (size_t i = 0; i < findings->count; i++)
        add_event_share(profile, &findings->items[i]);
    detect_refault(profile, &costs, findings);
    detect_churn(profile, &costs, findings);
    detect_kernel(profile, &costs, findings);
    detect_untouched(profile, &costs, findings);
    detect_growth(profile, findings);
    detect_waiting(profile, &costs, findings);
    detect_imbalance(profile, findings);
    detect_contention(profile, findings);
    line_costs_deinit(&costs);
    findings_find_processes(profile, findings);
    findings_keep_actionable(profile, findings);
    if (findings->count)
        qsort(findings->items, findings->count, sizeof(*findings->items), compare_costs);
}
