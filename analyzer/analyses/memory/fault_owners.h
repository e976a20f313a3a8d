/*
 * Joins page faults to the memory that they were in. It gives the metric fault-owners, and, where
 * both that and `faults` are gathered, the pairs of the code that touched and the site that owns.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_FAULT_OWNERS_H
#define PROFINJ_ANALYSES_MEMORY_FAULT_OWNERS_H

#include "analyzer/profile/observer.h"
#include "analyzer/profile/rows.h"

extern const struct observer fault_owners_observer;

struct fault_pair {
    /* In profile.nodes. An owner that is no allocation is a NODE_LABEL, as "[thread stack]". */
    uint32_t accessor;
    uint32_t owner;
    const char *detail; /* of the owner: "[file /data/index]", "[variable table]", or NULL */
    struct weight minor;
    struct weight major;
    double inferred; /* the part of both whose owner was not measured */
    double kernel;   /* the part of both inside system calls */
};

/*
 * One pair for each two lines or, BY_FUNCTION, functions, most faults first, with the filters
 * applied. `toucher` and `owner` are the nodes of those lines: with `user_code`, the innermost of
 * the user's. Free the array.
 */
struct fault_pair *fault_pairs(const struct profile *profile, enum row_key by, bool user_code,
                               size_t *count);

/* How faults and their owners were found. */
struct fault_method {
    const char *name; /* "perf", "counted", or "mixed" */
    char *text;       /* the same in whole sentences; free it */
};

struct fault_method fault_method(const struct profile *profile);

#endif
