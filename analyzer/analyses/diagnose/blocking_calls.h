/*
 * The user's lines that call something which may block, found by reading the code. Without wall
 * mode this is all there is to say where a program waited, and it is a guess.
 */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_BLOCKING_CALLS_H
#define PROFINJ_ANALYSES_DIAGNOSE_BLOCKING_CALLS_H

#include "analyzer/analyses/diagnose/line_costs.h"

struct blocking_call {
    const struct frame *frame;
    char *name;
    int likelihood; /* only its order means anything */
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
