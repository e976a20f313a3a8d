/* What the lines and the addresses of one function cost, in several metrics at once. */
#ifndef PROFINJ_VIEWS_ANNOTATE_COSTS_H
#define PROFINJ_VIEWS_ANNOTATE_COSTS_H

#include "analyzer/views/calls/function_choice.h"

/* The metrics that get a column next to the chosen one. */
#define COSTS_BESIDE (METRIC_BIT(METRIC_CPU) | METRIC_BIT(METRIC_ALLOC) | METRIC_BIT(METRIC_FAULTS))

struct cost {
    struct weight self;                 /* in profile.metric */
    struct weight totals[METRIC_COUNT]; /* with what it calls; once for each sample */
};

struct place_cost {
    const struct frame *frame;       /* the function's, which gives the file and line */
    const struct location *location; /* for a line, one of its addresses */
    struct cost cost;
};

struct place_costs {
    struct place_cost *items;
    size_t count;
    size_t capacity;
    struct id_map numbers;
};

struct costs {
    struct cost whole;
    struct place_costs lines;     /* `self` leaves out what is inlined into the line */
    struct place_costs addresses; /* `self` is all that was sampled at the address */
};

void costs_init(struct costs *costs, const struct profile *profile,
                const struct function_choice *choice);
void costs_deinit(struct costs *costs);

void cost_add(struct cost *sum, const struct cost *part);

#endif
