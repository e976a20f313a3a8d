#include "analyzer/profile/metrics.h"
#include "analyzer/analyses/measure/counters.h"

#include <math.h>

#include "analyzer/analyses/diagnose/cpu_owners.h"
#include "analyzer/analyses/memory/fault_owners.h"
#include "analyzer/analyses/memory/heap.h"
#include "analyzer/analyses/memory/residency.h"
#include "analyzer/profile/samples.h"

/* Standard errors to each side of a 95% interval. */
static const double confidence = 1.96;

/* Wall mode takes CPU samples too, for the time that threads run. */
static bool has_cpu_samples(const struct dump *dump)
{
    return dump->header.modes & (DUMP_MODE_CPU | DUMP_MODE_WALL);
}

const struct metric_info metric_table[METRIC_COUNT] = {
    [METRIC_CPU] = {"cpu", "CPU time", "PROFINJ_MODE=cpu", METRIC_UNIT_NS,
                    .observer = &cpu_observer, .is_in_dump = has_cpu_samples},

    [METRIC_WALL] = {"wall", "Wall time", "PROFINJ_MODE=wall", METRIC_UNIT_NS, DUMP_MODE_WALL,
                     .observer = &wall_observer},

    [METRIC_ALLOC] = {"alloc", "Allocated bytes", "PROFINJ_MODE=heap", METRIC_UNIT_BYTES,
                      DUMP_MODE_HEAP, .is_allocation = true, .observer = &heap_observer},

    [METRIC_ALLOCS] = {"allocs", "Allocations", "PROFINJ_MODE=heap", METRIC_UNIT_COUNT,
                       DUMP_MODE_HEAP, .is_allocation = true, .observer = &heap_observer},

    [METRIC_PEAK] = {"peak", "Heap at its peak", "PROFINJ_MODE=heap", METRIC_UNIT_BYTES,
                     DUMP_MODE_HEAP, .is_allocation = true, .observer = &heap_observer},

    [METRIC_LIVE] = {"live", "Live heap", "PROFINJ_MODE=heap", METRIC_UNIT_BYTES, DUMP_MODE_HEAP,
                     .is_allocation = true, .observer = &heap_observer},

    [METRIC_TEMP] = {"temp", "Temporary allocations", "PROFINJ_MODE=heap", METRIC_UNIT_COUNT,
                     DUMP_MODE_HEAP, .is_allocation = true, .observer = &heap_observer},

    [METRIC_MAPPED] = {"mapped", "Mapped bytes", "PROFINJ_MODE=heap", METRIC_UNIT_BYTES,
                       DUMP_MODE_HEAP, .is_allocation = true, .observer = &heap_observer},

    [METRIC_CPU_OWNERS] = {"cpu-owners", "CPU time by owner", "PROFINJ_MODE=cpu,heap",
                           METRIC_UNIT_NS, DUMP_MODE_CPU | DUMP_MODE_HEAP, .is_allocation = true,
                           .observer = &cpu_owners_observer},

    [METRIC_FAULTS] = {"faults", "Page faults", "PROFINJ_MODE=faults", METRIC_UNIT_COUNT,
                       DUMP_MODE_FAULTS, .observer = &faults_observer},

    [METRIC_FAULT_OWNERS] = {"fault-owners", "Page faults by owner", "PROFINJ_MODE=heap,faults",
                             METRIC_UNIT_COUNT, DUMP_MODE_HEAP | DUMP_MODE_FAULTS,
                             .is_allocation = true, .observer = &fault_owners_observer},

    [METRIC_UNTOUCHED] = {"untouched", "Untouched bytes", "PROFINJ_MODE=heap", METRIC_UNIT_BYTES,
                          DUMP_MODE_HEAP, .is_allocation = true, .observer = &residency_observer},

    [METRIC_EVENT] = {"event", "Events", "PROFINJ_EVENT=NAME", METRIC_UNIT_COUNT,
                      .observer = &event_observer, .is_in_dump = event_is_in_dump},
};

const char *metric_unit_name(enum metric_unit unit)
{
    static const char *const names[] = {
        [METRIC_UNIT_NS] = "ns", [METRIC_UNIT_BYTES] = "bytes", [METRIC_UNIT_COUNT] = "count"};
    return names[unit];
}

uint32_t metrics_of_modes(uint32_t modes)
{
    uint32_t metrics = 0;
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct metric_info *info = &metric_table[metric];
        if (info->observer && (modes & info->modes) == info->modes)
            metrics |= METRIC_BIT(metric);
    }
    return metrics;
}

uint32_t metrics_in_dump(const struct dump *dump)
{
    uint32_t metrics = metrics_of_modes(dump->header.modes);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_table[metric].is_in_dump && !metric_table[metric].is_in_dump(dump))
            metrics &= ~METRIC_BIT(metric);
    }
    return metrics;
}

uint64_t weight_round(struct weight weight)
{
    if (weight.value >= (double)INT64_MAX)
        return INT64_MAX;
    return weight.value > 0 ? (uint64_t)rint(weight.value) : 0;
}

double weight_error(struct weight weight)
{
    return confidence * sqrt(fmax(weight.variance, 0));
}

/* The part and the rest vary independently, and each moves the share by the other's fraction. */
double weight_share_error(struct weight part, struct weight whole)
{
    if (whole.value <= 0)
        return 0;
    double share = part.value / whole.value;
    double variance = (1 - share) * (1 - share) * part.variance +
                      share * share * fmax(whole.variance - part.variance, 0);
    return fmin(confidence * sqrt(variance) / whole.value, 1);
}
