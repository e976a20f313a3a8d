/* Who calls a function, and what it calls. */
#ifndef PROFINJ_VIEWS_CALLS_CALLERS_CALLEES_H
#define PROFINJ_VIEWS_CALLS_CALLERS_CALLEES_H

#include "analyzer/views/calls/call.h"
#include "analyzer/views/calls/function_choice.h"

struct adjacent_call {
    struct call call;
    struct weight total; /* once for each sample, however often recursion repeats the call */
};

/* Heaviest first. */
struct adjacent_call_list {
    struct adjacent_call *items;
    size_t count;
};

struct callers_callees {
    struct adjacent_call_list callers;
    struct adjacent_call_list callees;
    struct weight self;
    struct weight total;
};

void callers_callees_init(struct callers_callees *callers_callees, const struct profile *profile,
                          const struct function_choice *choice, bool no_lines);
void callers_callees_deinit(struct callers_callees *callers_callees);

#endif
