/* Durations and how often each occurred. */
#ifndef PROFINJ_ANALYSES_MEASURE_DISTRIBUTION_H
#define PROFINJ_ANALYSES_MEASURE_DISTRIBUTION_H

#include <stddef.h>

struct occurrence {
    double ns;
    double count;
};

/* Starts as all zero. */
struct distribution {
    struct occurrence *items;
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
