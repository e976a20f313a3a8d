/* Sums and scales the counts of perf events. */
#ifndef PROFINJ_ANALYSES_MEASURE_LIVE_H
#define PROFINJ_ANALYSES_MEASURE_LIVE_H

#include <math.h>

#include "preload/common/format.h"

static inline void count_add(struct dump_count *sum, const struct dump_count *part)
{
    sum->value += part->value;
    sum->enabled_ns += part->enabled_ns;
    sum->running_ns += part->running_ns;
}

/* The part of the time in which the event had a counter. */
static inline double count_coverage(const struct dump_count *count)
{
    return count->running_ns < count->enabled_ns
               ? (double)count->running_ns / (double)count->enabled_ns
               : 1;
}

/* Scaled to the whole time; NAN if the event never had a counter. */
static inline double count_scaled(const struct dump_count *count)
{
    double coverage = count_coverage(count);
    return coverage > 0 ? (double)count->value / coverage : NAN;
}

#endif
