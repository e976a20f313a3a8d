#include "analyzer/profile/metrics.h"

#include <math.h>

#include "preload/common/format.h"

/* Standard errors to each side of a 95% interval. */
static const double confidence = 1.96;

#define HEAP_METRIC(name, title, unit)                                                \
    {                                                                                 \
        name, title, "PROFINJ_MODE=heap", unit, DUMP_MODE_HEAP, .is_allocation = true \
    }

const struct metric_info metric_table[METRIC_COUNT] = {
    [METRIC_CPU] = {"cpu", "CPU time", "PROFINJ_MODE=cpu", METRIC_UNIT_NS, .modes = 0},
    [METRIC_WALL] = {"wall", "Wall time", "PROFINJ_MODE=wall", METRIC_UNIT_NS,
                     .modes = DUMP_MODE_WALL},
    [METRIC_ALLOC] = HEAP_METRIC("alloc", "Allocated bytes", METRIC_UNIT_BYTES),
    [METRIC_ALLOCS] = HEAP_METRIC("allocs", "Allocations", METRIC_UNIT_COUNT),
    [METRIC_PEAK] = HEAP_METRIC("peak", "Heap at its peak", METRIC_UNIT_BYTES),
    [METRIC_LIVE] = HEAP_METRIC("live", "Live heap", METRIC_UNIT_BYTES),
    [METRIC_TEMP] = HEAP_METRIC("temp", "Temporary allocations", METRIC_UNIT_COUNT),
    [METRIC_MAPPED] = HEAP_METRIC("mapped", "Mapped bytes", METRIC_UNIT_BYTES),
    [METRIC_CPU_OWNERS] = {"cpu-owners", "CPU time by owner", "PROFINJ_MODE=cpu,heap",
                           METRIC_UNIT_NS, DUMP_MODE_CPU | DUMP_MODE_HEAP, .is_allocation = true},
    [METRIC_FAULTS] = {"faults", "Page faults", "PROFINJ_MODE=faults", METRIC_UNIT_COUNT,
                       .modes = DUMP_MODE_FAULTS},
    [METRIC_FAULT_OWNERS] = {"fault-owners", "Page faults by owner", "PROFINJ_MODE=heap,faults",
                             METRIC_UNIT_COUNT, DUMP_MODE_HEAP | DUMP_MODE_FAULTS,
                             .is_allocation = true},
    [METRIC_UNTOUCHED] = HEAP_METRIC("untouched", "Untouched bytes", METRIC_UNIT_BYTES),
    [METRIC_EVENT] = {"event", "Events", "PROFINJ_EVENT=NAME", METRIC_UNIT_COUNT, .modes = 0},
    [METRIC_LOCK_WAIT] = {"lock-wait", "Lock waits", "PROFINJ_MODE=locks", METRIC_UNIT_NS,
                          .modes = DUMP_MODE_LOCKS},
    [METRIC_LOCK_HOLDERS] = {"lock-holders", "Lock waits by holder", "PROFINJ_MODE=locks",
                             METRIC_UNIT_NS, .modes = DUMP_MODE_LOCKS},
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
        uint32_t needed = metric_table[metric].modes;
        if ((modes & needed) == needed)
            metrics |= METRIC_BIT(metric);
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

/*
 * A count that came out low by chance also has a low variance, so its interval is too narrow. This
 * is the shift of the centre of Wilson's interval, faded out where there are enough samples.
 */
static double few_samples_margin(double value, double variance)
{
    const double enough_samples = 30;
    if (value <= 0 || variance <= 0)
        return 0;
    double sample_weight = variance / value, samples = value / sample_weight;
    return confidence * confidence / 2 * sample_weight * fmax(1 - samples / enough_samples, 0);
}

/* The part and the rest vary independently, and each moves the share by the other's fraction. */
double weight_share_error(struct weight part, struct weight whole)
{
    if (whole.value <= 0)
        return 0;
    double share = part.value / whole.value;
    double rest_variance = fmax(whole.variance - part.variance, 0);
    double variance = (1 - share) * (1 - share) * part.variance + share * share * rest_variance;
    double margin = fabs((1 - share) * few_samples_margin(part.value, part.variance) -
                         share * few_samples_margin(whole.value - part.value, rest_variance));
    /* At worst, all of the biased time belongs to this part, or none of it does. */
    double bias = weight_is_biased(whole) ? fmax(part.biased, whole.biased - part.biased) : 0;
    return fmin((confidence * sqrt(variance) + margin + bias) / whole.value, 1);
}
