/*
 * For a view that spells out every stack. Where those together would have too many frames, as when
 * each level of a deep recursion is a stack, the deepest keep only their two ends.
 */
#ifndef PROFINJ_PROFILE_DEPTH_LIMIT_H
#define PROFINJ_PROFILE_DEPTH_LIMIT_H

#include "analyzer/profile/profile.h"

struct depth_limit {
    const struct profile *profile;
    uint32_t half;               /* of the frames that a stack keeps */
    enum node_id *outer_ends;    /* by node: its ancestor at depth `half`; NULL if nothing is cut */
    struct profile_node skipped; /* the label that replaces the middle */
};

/* `metrics` are the METRIC_BITs of the stacks that will be spelled out. */
void depth_limit_init(struct depth_limit *limit, const struct profile *profile, uint32_t metrics);
void depth_limit_deinit(struct depth_limit *limit);

/* Writes what a stack keeps into `path`, leaf first, and returns how many: at most its depth. */
size_t depth_limit_path(const struct depth_limit *limit, enum node_id leaf,
                        const struct profile_node **path);

/* Whether the label comes in place of `node` in the stack of `leaf`. Then `node` moves past it. */
static inline bool depth_limit_skips(const struct depth_limit *limit, enum node_id leaf,
                                     enum node_id *node)
{
    const struct profile_node *nodes = limit->profile->nodes;
    if (!limit->outer_ends || nodes[*node].depth <= limit->half ||
        nodes[leaf].depth - nodes[*node].depth < limit->half)
        return false;
    *node = limit->outer_ends[*node];
    return true;
}

#endif
