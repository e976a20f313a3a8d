/* Finds what the slowest calls of a region did that its other calls did not. */
#ifndef PROFINJ_ANALYSES_MEASURE_SLOWEST_CALLS_H
#define PROFINJ_ANALYSES_MEASURE_SLOWEST_CALLS_H

#include "analyzer/profile/profile.h"

/* A function, with its share of the slowest calls' time and of the other calls' time. */
struct slow_cause {
    char *function; /* the caller frees it; NULL if none stands out */
    double share;
    double other_share;
};

/* Both profiles are of one region. `slow` has only its slowest calls, and `all` has every call. */
struct slow_cause slow_cause_find(const struct profile *slow, const struct profile *all);

#endif
