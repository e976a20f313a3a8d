/* What each metric is, and weights: estimates with their sampling error. */
#ifndef PROFINJ_PROFILE_METRICS_H
#define PROFINJ_PROFILE_METRICS_H

#include <stdbool.h>
#include <stdint.h>

enum metric {
    METRIC_CPU,
    METRIC_WALL,
    METRIC_ALLOC,
    METRIC_ALLOCS,
    METRIC_PEAK,
    METRIC_LIVE,
    METRIC_TEMP,
    METRIC_MAPPED,
    METRIC_CPU_OWNERS,
    METRIC_FAULTS,
    METRIC_FAULT_OWNERS,
    METRIC_UNTOUCHED,
    METRIC_EVENT,
    METRIC_LOCK_WAIT,
    METRIC_LOCK_HOLDERS,
    METRIC_COUNT,
};

/* A set of metrics is a uint32_t of these bits. */
#define METRIC_BIT(metric) (UINT32_C(1) << (metric))
#define ALL_METRICS (METRIC_BIT(METRIC_COUNT) - 1)

enum metric_unit {
    METRIC_UNIT_NS,
    METRIC_UNIT_BYTES,
    METRIC_UNIT_COUNT,
};

struct metric_info {
    const char *name;    /* "cpu" */
    const char *title;   /* "CPU time" */
    const char *setting; /* that records it: "PROFINJ_MODE=cpu" */
    enum metric_unit unit;
    uint32_t modes;     /* a dump needs all these dump_mode bits to have this metric */
    bool is_allocation; /* its stacks end in an allocator's caller: `operator new` is dropped */
};

extern const struct metric_info metric_table[METRIC_COUNT];

/* "ns", "bytes" or "count". */
const char *metric_unit_name(enum metric_unit unit);

/* The set of metrics that a dump with these dump_mode bits may have. */
uint32_t metrics_of_modes(uint32_t modes);

/* An estimate from samples. Variances add, as values do; that of an exact figure is 0. */
struct weight {
    double value;
    double variance;
    uint64_t samples;
    double biased; /* the part of `value` in samples that are flagged DUMP_SAMPLE_BIASED */
};

static inline void weight_add(struct weight *sum, struct weight part)
{
    sum->value += part.value;
    sum->variance += part.variance;
    sum->samples += part.samples;
    sum->biased += part.biased;
}

/* Whether so much of a total may be in the wrong place that the errors of its shares say so. */
static inline bool weight_is_biased(struct weight total)
{
    const double share = 0.1, least_samples = 5;
    return total.biased > share * total.value &&
           total.biased / total.value * (double)total.samples > least_samples;
}

/* One sample of something worth `value` that had this chance of being recorded. */
static inline struct weight weight_of_sample(double value, double chance)
{
    double estimate = value / chance;
    return (struct weight){estimate, estimate * estimate * (1 - chance), .samples = 1};
}

/* The value as a whole number, as JSON and CSV give it. */
uint64_t weight_round(struct weight weight);

/* Half the width of the 95% interval: of the value, and of part / whole, from 0 to 1. */
double weight_error(struct weight weight);
double weight_share_error(struct weight part, struct weight whole);

#endif
