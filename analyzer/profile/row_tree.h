/*
 * Maps a profile's entries to the rows of a table. Each key gives a tree: of stacks for the keys of
 * code, of nested regions, or a flat one of threads. Each node of that tree belongs to one row.
 */
#ifndef PROFINJ_PROFILE_ROW_TREE_H
#define PROFINJ_PROFILE_ROW_TREE_H

#include "analyzer/profile/rows.h"

struct row_node {
    uint32_t parent;   /* below its own index. Node 0 is above all, and has no row */
    uint32_t row;      /* 1 + an index of rows.items, or 0 */
    bool is_outermost; /* no ancestor belongs to the same row */
};

/* Sets `is_outermost` from the other two fields. */
void row_nodes_mark_outermost(struct row_node *nodes, size_t count, size_t row_count);

struct row_tree {
    const struct profile *profile;
    const struct rows_options *options;
    struct row_node *nodes;
    size_t node_count;
};

/* Also makes the rows, with their keys and call counts but no weights. */
void row_tree_init(struct row_tree *tree, struct rows *rows);
void row_tree_deinit(struct row_tree *tree);

/* The node that is charged an entry's self weight. */
uint32_t row_tree_node_of(const struct row_tree *tree, const struct profile_entry *entry);

#endif
