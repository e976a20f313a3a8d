/* The part of a call tree that is shown, in the order of printing. */
#ifndef PROFINJ_VIEWS_CALLS_OUTLINE_H
#define PROFINJ_VIEWS_CALLS_OUTLINE_H

#include "analyzer/views/calls/call_tree.h"

struct outline_row {
    uint32_t node;
    uint32_t parent; /* the index of its row, plus 1; 0 at a root */
    uint32_t indent; /* the forks above it, its own too: an only child is not indented further */
    bool is_fork;    /* it has siblings that are shown */
    bool is_last;    /* of them */
};

struct outline {
    struct outline_row *rows;
    size_t count;
};

/* Keeps the heaviest nodes, up to `trim.top`, and orders siblings by their total. */
void outline_init(struct outline *outline, const struct call_tree *tree,
                  const struct rows_options *trim);
void outline_deinit(struct outline *outline);

#endif
