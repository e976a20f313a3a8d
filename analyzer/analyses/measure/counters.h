/* The perf events of a run: those of PROFINJ_COUNTERS, and the samples of PROFINJ_EVENT. */
#ifndef PROFINJ_ANALYSES_MEASURE_COUNTERS_H
#define PROFINJ_ANALYSES_MEASURE_COUNTERS_H

#include <math.h>

#include "analyzer/profile/observer.h"
#include "preload/common/format.h"

/* One event, over all selected processes. */
struct counter {
    char *name;
    char *problem;  /* why some process could not count it, or NULL */
    uint64_t flags; /* dump_counter_flag */
    struct dump_count count;
};

struct counters {
    struct counter items[DUMP_MAX_COUNTERS];
    size_t count;
    /* For each of the replayed process's counters: its index above, or -1. */
    int of_process[DUMP_MAX_COUNTERS];
};

/* Its state is a struct counters. */
extern const struct observer counters_observer;

/* Always runs, to warn of an event that could not be sampled. */
extern const struct observer event_notes_observer;

/* Adds the weights of METRIC_EVENT. */
extern const struct observer event_observer;
bool event_is_in_dump(const struct dump *dump);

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
