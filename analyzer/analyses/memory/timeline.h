/*
 * CPU time, faults, heap and resident memory over time, summed over the selected processes, within
 * the query's window. Add timeline_observer to the query, load, and call timeline_init.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_TIMELINE_H
#define PROFINJ_ANALYSES_MEMORY_TIMELINE_H

#include "analyzer/profile/observer.h"

extern const struct observer timeline_observer;

enum timeline_series {
    /* What happened in a step. */
    TIMELINE_CPU,    /* ns */
    TIMELINE_KERNEL, /* the part of that in the kernel */
    TIMELINE_FAULTS,
    TIMELINE_MAJOR_FAULTS, /* a part of those */
    TIMELINE_ALLOCATED,    /* bytes */
    /* The most bytes at any time in a step. */
    TIMELINE_HEAP,
    TIMELINE_MAPPED,
    TIMELINE_RESIDENT, /* of whole processes, whatever the filters on stacks and threads */
    TIMELINE_SERIES_COUNT,
};

struct timeline_point {
    uint64_t start_ns;
    uint64_t end_ns;
    double values[TIMELINE_SERIES_COUNT]; /* NAN in a series that was not recorded */
};

struct timeline {
    struct timeline_point *points; /* all but the last are `step_ns` long */
    size_t count;
    uint64_t step_ns;
};

/* Gives at most `max_points`, and more than half as many unless the run is very short. */
void timeline_init(const struct profile *profile, size_t max_points, struct timeline *timeline);
void timeline_deinit(struct timeline *timeline);

#endif
