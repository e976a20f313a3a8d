/* The stacks of one metric, merged into a tree of calls. */
#ifndef PROFINJ_VIEWS_CALLS_CALL_TREE_H
#define PROFINJ_VIEWS_CALLS_CALL_TREE_H

#include "analyzer/profile/rows.h"
#include "analyzer/views/calls/call_paths.h"

struct call_tree_options {
    struct call_path_options paths;
    struct rows_options trim; /* more nodes than `top` may stay */
    uint64_t max_depth;       /* 0 is any */
};

/* Node 0 is above the roots. A parent's index is below its child's. */
struct call_node {
    uint32_t call; /* in call_tree.calls: its function, and the line that joins it to its parent */
    uint32_t parent;
    uint32_t depth;     /* 1 at a root */
    bool is_recursive;  /* deeper calls were folded into it */
    struct weight self; /* of the samples that fell in it; in an inverted tree, only at roots */
    struct weight total;
};

struct call_tree {
    struct call_node *nodes;
    size_t count;
    size_t capacity;
    size_t untrimmed_count; /* without node 0 */
    struct call_set calls;
};

void call_tree_init(struct call_tree *tree, const struct profile *profile, enum metric metric,
                    const struct call_tree_options *options);
void call_tree_deinit(struct call_tree *tree);

static inline const struct call *call_tree_call(const struct call_tree *tree, uint32_t node)
{
    return call_set_get(&tree->calls, tree->nodes[node].call);
}

#endif
