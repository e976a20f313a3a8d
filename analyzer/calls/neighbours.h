/* Who calls a function, and what it calls. */
#ifndef PROFINJ_CALLS_NEIGHBOURS_H
#define PROFINJ_CALLS_NEIGHBOURS_H

#include "analyzer/calls/call.h"
#include "analyzer/calls/function_choice.h"

struct neighbour {
    struct call call;
    struct weight total; /* once for each sample, however often recursion repeats the call */
};

/* Heaviest first. */
struct neighbour_list {
    struct neighbour *items;
    size_t count;
};

struct neighbours {
    struct neighbour_list callers;
    struct neighbour_list callees;
    struct weight self;
    struct weight total;
};

void neighbours_init(struct neighbours *neighbours, const struct profile *profile,
                     const struct function_choice *choice, bool no_lines);
void neighbours_deinit(struct neighbours *neighbours);

#endif
