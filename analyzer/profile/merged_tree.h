/*
 * A coarser tree than profile.nodes, for a view. The view gives each node a key, such as its
 * function or line, and siblings with the same key become one node.
 */
#ifndef PROFINJ_PROFILE_MERGED_TREE_H
#define PROFINJ_PROFILE_MERGED_TREE_H

#include "analyzer/profile/profile.h"

/* An index of merged_tree.nodes. A parent's is below its child's. */
enum merged_id {
    MERGED_ROOT /* above the outermost frames */
};

struct merged_node {
    enum merged_id parent;
    uint32_t key;
};

/* Starts as all zero. */
struct merged_tree {
    struct merged_node *nodes;
    size_t count;
    size_t capacity;
    struct id_map children; /* from a parent and a key */
};

/* The key of a node that is left out. Its children must be left out too. */
#define MERGED_SKIP UINT32_MAX

/*
 * Merges a profile's nodes into the tree, which may hold another profile's already. Returns the
 * merged node of each node_id, or MERGED_ROOT where it was left out. Free the array.
 */
enum merged_id *merged_tree_add(struct merged_tree *tree, const struct profile *profile,
                                uint32_t (*key_of)(void *state, enum node_id node), void *state);

/* For each merged node, the weight of the stacks that end in it. Free the array. */
struct weight *merged_tree_self(const struct merged_tree *tree, const enum merged_id *merged_of,
                                const struct profile_series *series);

void merged_tree_deinit(struct merged_tree *tree);

#endif
