/*
 * A work stack is a stack of the library's own, one for each thread. Anything that needs more than
 * a few hundred bytes runs on it, because the program's stack may be nearly full. May be used
 * anywhere.
 */
#ifndef PROFINJ_SYS_WORK_STACK_H
#define PROFINJ_SYS_WORK_STACK_H

#include <stdbool.h>

#include "preload/common/compiler.h"

struct work_stack {
    void *top;
    bool is_in_use;
    bool
        counts_faults; /* as the library's own, where no perf event tells them from the program's */
};

/* The calling thread's, or NULL. */
extern HIDDEN THREAD_LOCAL struct work_stack *work_stack_current;

/* Calls a function with signals blocked: on `stack`, keeping errno, or here if that is NULL. */
void work_stack_run(struct work_stack *stack, void (*function)(void *), void *argument);

/* The same for a caller that has blocked all signals, and is not on `stack` yet. */
void work_stack_run_blocked(struct work_stack *stack, void (*function)(void *), void *argument);

#endif
