/*
 * Joins page faults to the memory that they were in. It gives the metric fault-owners, and, where
 * both that and `faults` are gathered, the pairs of the code that touched and the site that owns.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_FAULT_OWNERS_H
#define PROFINJ_ANALYSES_MEMORY_FAULT_OWNERS_H

#include "analyzer/profile/stack_pairs.h"

extern const struct observer fault_owners_observer;

/* stack_pairs_group of the faults, with the filters applied. */
struct stack_pair *fault_pairs(const struct profile *profile, enum row_key by, bool user_code,
                               size_t *count);

/* How faults and their owners were found. */
struct fault_method {
    const char *name; /* "perf", "counted", or "mixed" */
    char *text;       /* the same in whole sentences; free it */
};

struct fault_method fault_method(const struct profile *profile);

#endif
