/* A frame of the general walk, with all its known registers. Needs all signals blocked. */
#ifndef PROFINJ_UNWIND_FRAME_H
#define PROFINJ_UNWIND_FRAME_H

#include "preload/unwind/rules/rule.h"

struct frame {
    struct unwind_registers registers;
    struct rule rule; /* by the tables */
};

/* Looks up the rule for the frame's registers. Returns whether a frame can be there. */
bool frame_identify(struct memory_reader *reader, struct frame *frame);

/* Applies a rule to find the caller. Returns whether the result is a plausible frame. */
bool frame_unwind(struct memory_reader *reader, const struct frame *frame, const struct rule *rule,
                  struct frame *caller);

/* The function that a frame has called, or 0 if the call is through a register or a table. */
uintptr_t frame_callee(struct memory_reader *reader, const struct frame *frame);

#endif
