/*
 * The program's view of its signal mask. The spare and toggle signals are unblockable: the library
 * only pretends to block them, so that a thread which blocks everything is still sampled.
 *
 * siglongjmp, setcontext and a handler's return change the mask without passing a hook. A program
 * nearly always blocks those two only by blocking all signals. So by default they read as blocked
 * whenever the primary signal really is. May be called anywhere.
 */
#ifndef PROFINJ_THREAD_SIGNAL_MASK_H
#define PROFINJ_THREAD_SIGNAL_MASK_H

#include "preload/thread/thread.h"

/* Sets up the view from a new thread's real mask, and returns the real mask to use. */
uint64_t mask_begin(struct thread *thread, uint64_t real);

uint64_t mask_as_seen(const struct thread *thread, uint64_t real);

/* pthread_sigmask, as the program sees it. */
int mask_change(int how, const sigset_t *set, sigset_t *old);

/* Keeps a signal of the program's pending, because it came while the view had it blocked. */
void mask_defer(struct thread *thread, const siginfo_t *info, ucontext_t *context);

/* The program has accepted a deferred signal, as with sigwait: really unblocks it again. */
void mask_undefer(int number);

/* Makes the view the real mask, for a new program to inherit. Returns what that has blocked. */
uint64_t mask_apply_view(void);
void mask_undo_view(uint64_t newly_blocked);

/* Makes a signal that the library has dequeued pending again, for its thread or process. */
void signal_requeue(const siginfo_t *info);

#endif
