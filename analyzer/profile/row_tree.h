/*
 * Where a table's rows are. Every key gives a tree of places: stacks for the keys of code, nested
 * regions, or threads with nothing above them. Each place counts for one row. Private to rows.c.
 */
#ifndef PROFINJ_PROFILE_ROW_TREE_H
#define PROFINJ_PROFILE_ROW_TREE_H

#include "analyzer/profile/rows.h"

struct row_node {
    uint32_t parent;   /* below its own index. Place 0 is above all, and has no row */
    uint32_t row;      /* 1 + an index of rows.items, or 0 */
    bool is_outermost; /* no place above it counts for the same row */
};

struct row_tree {
    const struct profile *profile;
    const struct rows_options *options;
    struct row_node *nodes;
    size_t node_count;
};

/* Also makes the rows, with what they stand for and their calls, and no weight. */
void row_tree_init(struct row_tree *tree, struct rows *rows);
void row_tree_deinit(struct row_tree *tree);

/* The place that is charged an entry's self weight. */
uint32_t row_tree_node_of(const struct row_tree *tree, const struct profile_entry *entry);

#endif
