/*
 * Finds the user's lines that call a function which may block, by reading the machine code. Without
 * wall mode there is no other evidence of where a program waited, so the result is a guess.
 */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_BLOCKING_CALLS_H
#define PROFINJ_ANALYSES_DIAGNOSE_BLOCKING_CALLS_H

#include "analyzer/analyses/diagnose/line_costs.h"

struct blocking_call {
    const struct frame *frame;
    char *name;
    int likelihood; /* a score for ranking, with no unit */
    int copies;     /* of the call, in the machine code */
};

struct blocking_calls {
    struct blocking_call *items; /* one for each line, likeliest first */
    size_t count;
    size_t capacity;
};

void blocking_calls_init(const struct profile *profile, const struct line_costs *costs,
                         struct blocking_calls *calls);
void blocking_calls_deinit(struct blocking_calls *calls);

#endif
