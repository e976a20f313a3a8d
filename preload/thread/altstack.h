/*
 * The alternate signal stack that the kernel knows is always the library's, so a sample needs no
 * room on any stack of the program's. The program's own is only remembered: a handler that asks for
 * it gets its frame moved there. May be called anywhere.
 */
#ifndef PROFINJ_THREAD_ALTSTACK_H
#define PROFINJ_THREAD_ALTSTACK_H

#include "preload/thread/thread.h"

/* On the thread itself, with signals blocked. */
void altstack_begin(struct thread *thread);
void altstack_end(struct thread *thread);

/* Whether a stack pointer is on the program's alternate stack. */
bool altstack_holds(const struct thread *thread, uintptr_t sp);

/* sigaltstack, as the program sees it. Returns 0 or an error number. */
int altstack_change(const stack_t *stack, stack_t *old);

/*
 * Where the frame of a program's handler would have ended without the library, and in `*floor` how
 * low it may reach. 0 leaves the frame where it is.
 */
uintptr_t altstack_frame_top(const ucontext_t *context, bool wants_altstack, uintptr_t *floor);

#endif
