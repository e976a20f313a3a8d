/* One step of the general walk: from a frame to its caller. Needs all signals blocked. */
#ifndef PROFINJ_UNWIND_CALLER_H
#define PROFINJ_UNWIND_CALLER_H

#include "preload/unwind/unwinder.h"

/* The ways to find a caller, from the most trusted to the least. */
enum caller_method {
    CALLER_BY_TABLES,
    CALLER_METHODS,
};

struct frame {
    struct unwind_registers registers;
    struct rule rule; /* by the tables */
};

/* Looks up the rule for the frame's registers. Returns whether a frame can be there. */
bool frame_identify(struct reader *reader, struct frame *frame);

/*
 * Tries the methods from `*method` on, and leaves it at the first that gives a possible caller.
 * Adds to `step` what that caller depends on.
 */
bool caller_find(struct reader *reader, const struct frame *frame, enum caller_method *method,
                 struct step *step, struct frame *caller);

#endif
