/* The stacks of a profile, or of both sides of a comparison, merged for a flame graph. */
#ifndef PROFINJ_VIEWS_EXPORT_STACK_TREE_H
#define PROFINJ_VIEWS_EXPORT_STACK_TREE_H

#include "analyzer/profile/merged_tree.h"
#include "analyzer/views/compare/comparison.h"
#include "analyzer/views/export/common.h"
#include "analyzer/views/export/numbering.h"

struct tree_function {
    const struct function *function;
    const char *name;
    const char *short_name;
    enum code_kind kind;
};

/* A line of a function, or the whole function where lines are merged. */
struct tree_site {
    uint32_t function;
    const struct frame *frame; /* NULL for a whole function */
};

struct stack_tree {
    struct merged_tree merged; /* a node's key is an index of `sites` */
    struct tree_site *sites;
    size_t site_count;
    size_t site_capacity;
    struct tree_function *functions;
    size_t function_count;
    size_t function_capacity;

    /* A profile alone is AFTER. */
    const struct profile *profiles[SIDE_COUNT];
    enum merged_id *node_of[SIDE_COUNT]; /* by node_id; 0 where it has no weight */
};

/* With `has_lines`, nodes on different lines of a function stay apart. */
void stack_tree_init(struct stack_tree *tree, const struct profile *profile, bool has_lines);
void stack_tree_init_compared(struct stack_tree *tree, const struct comparison *comparison);
void stack_tree_deinit(struct stack_tree *tree);

/* For each node, one side's weight of the stacks that end in it. The caller frees the array. */
struct weight *stack_tree_self(const struct stack_tree *tree, enum side side, enum metric metric);

#endif
