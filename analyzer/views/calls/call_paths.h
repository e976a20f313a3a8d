/* A metric's stacks as paths from the root of a call tree, with recursion folded. */
#ifndef PROFINJ_VIEWS_CALLS_CALL_PATHS_H
#define PROFINJ_VIEWS_CALLS_CALL_PATHS_H

#include "analyzer/views/calls/call.h"

struct call_path_options {
    bool inverted;      /* the roots are where samples fell, and a node's children call it */
    bool under_creator; /* a thread's stacks go on from the stack that created it */
    bool no_fold;       /* recursion stays as deep as it was */
    bool no_lines;
};

struct call_step {
    uint32_t call : 31;        /* in a call_set */
    uint32_t is_recursive : 1; /* deeper calls were folded into it */
};

struct call_path {
    size_t first; /* in call_paths.steps */
    size_t length;
    const struct weight *weight; /* in the profile */
};

struct call_paths {
    struct call_path *items; /* sorted by their steps; a prefix comes first */
    size_t count;
    struct call_step *steps;
    size_t step_count;
    size_t step_capacity;
};

/* Adds to `calls`. */
void call_paths_init(struct call_paths *paths, const struct profile *profile, enum metric metric,
                     const struct call_path_options *options, struct call_set *calls);
void call_paths_deinit(struct call_paths *paths);

/* The length of the common prefix of two paths. */
size_t call_paths_common(const struct call_paths *paths, const struct call_path *a,
                         const struct call_path *b);

#endif
