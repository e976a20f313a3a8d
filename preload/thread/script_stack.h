/* Merges an interpreter's frames into a native stack. */
#ifndef PROFINJ_THREAD_SCRIPT_STACK_H
#define PROFINJ_THREAD_SCRIPT_STACK_H

#include "preload/thread/interpreter.h"

static ALWAYS_INLINE bool script_stack_is_wanted(void)
{
    /* Relaxed: script_stack_merge() loads it again before using it. */
    return UNLIKELY(atomic_load_explicit(&interpreter_current, memory_order_relaxed));
}

/*
 * Replaces `stack`, which the unwinder of `self` has just made, with one that also has the script
 * frames. `blocked` is as in script_walk. Runs on the work stack.
 */
void script_stack_merge(struct thread *self, const struct thread *blocked,
                        struct unwind_stack *stack);

#endif
