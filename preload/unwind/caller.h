/* One step of the general walk: from a frame to its caller. Needs all signals blocked. */
#ifndef PROFINJ_UNWIND_CALLER_H
#define PROFINJ_UNWIND_CALLER_H

#include "preload/unwind/frame.h"
#include "preload/unwind/unwinder.h"

/* The ways to find a caller, from the most trusted to the least. */
enum caller_method {
    CALLER_BY_TABLES,
    CALLER_BY_ANALYSIS,
    CALLER_BY_FRAME_POINTER_SEARCH, /* or by that for the link register */
    CALLER_BY_FRAME_POINTER,
    CALLER_METHODS,
};

/*
 * A language runtime's own rule for a frame that has no table, which then counts as one. It returns
 * false for code that is not the runtime's. NULL in most programs; set only at start-up.
 */
extern HIDDEN bool (*unwind_runtime_rule)(struct memory_reader *reader,
                                          const struct unwind_registers *frame, struct rule *rule);

/*
 * Tries the methods from `*method` on, and leaves it at the first that gives a plausible caller.
 * Records in `step` what that result depends on.
 */
bool caller_find(struct memory_reader *reader, const struct frame *frame,
                 enum caller_method *method, struct step *step, struct frame *caller);

/* Whether the frame's table and its instructions lead to different callers. */
bool caller_is_disputed(struct memory_reader *reader, const struct frame *frame);

#endif
