/*
 * A histogram of durations, whose bins are given one by one. They come from dumps with different
 * timestamp units, so they have no common boundaries.
 */
#ifndef PROFINJ_ANALYSES_MEASURE_DISTRIBUTION_H
#define PROFINJ_ANALYSES_MEASURE_DISTRIBUTION_H

#include "analyzer/base/histogram.h"

/* Starts as all zero. */
struct distribution {
    struct histogram_bin *items;
    size_t count;
    size_t capacity;
};

void distribution_add(struct distribution *distribution, double ns, double count);
void distribution_merge(struct distribution *distribution, const struct distribution *other);
void distribution_deinit(struct distribution *distribution);

/* The least duration that at least this share do not exceed; NAN if there is none. It sorts. */
double distribution_quantile(struct distribution *distribution, double share);

/*
 * The median, averaged with the durations that are within a step of the clock from it. Some
 * time-stamp counters advance only every 10 ns, and the mix of two readings tells what lies
 * between.
 */
double distribution_median(struct distribution *distribution);

#endif
