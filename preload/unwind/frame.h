/* A frame of the general walk. Needs all signals blocked. */
#ifndef PROFINJ_UNWIND_FRAME_H
#define PROFINJ_UNWIND_FRAME_H

#include "preload/unwind/rules/rule.h"

struct frame {
    struct unwind_registers registers;
    struct rule rule; /* by the tables */
};

/* Looks up the rule for the frame's registers. Returns whether a frame can be there. */
bool frame_identify(struct memory_reader *reader, struct frame *frame);

/* Finds the caller by a rule. Returns whether that gives a possible frame. */
bool frame_leave(struct memory_reader *reader, const struct frame *frame, const struct rule *rule,
                 struct frame *caller);

/* The function that a frame has called, or 0 if the call is through a register or a table. */
uintptr_t frame_callee(struct memory_reader *reader, const struct frame *frame);

#endif
