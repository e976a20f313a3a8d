/*
 * The program's view of its signal mask. The hidden signals are never really blocked, so that a
 * thread which blocks everything is still sampled.
 *
 * siglongjmp, setcontext and a handler's return change the mask without passing a hook. Programs
 * nearly always block a hidden signal by blocking all, so by default the view of one follows the
 * primary signal's real bit, which survives those. May be called anywhere.
 */
#ifndef PROFINJ_THREAD_SIGNAL_MASK_H
#define PROFINJ_THREAD_SIGNAL_MASK_H

#include "preload/thread/thread.h"

/* Takes over a thread's real mask as it begins, and returns the one to use. */
uint64_t mask_begin(struct thread *thread, uint64_t real);

uint64_t mask_as_seen(const struct thread *thread, uint64_t real);

/* pthread_sigmask, as the program sees it. */
int mask_change(int how, const sigset_t *set, sigset_t *old);

/* A signal that is not the library's came while the program believes it blocked: makes it wait. */
void mask_park(struct thread *thread, const siginfo_t *info, ucontext_t *context);

/* The program has taken a signal with sigwait or its like. */
void mask_unpark(int number);

/* Makes the real mask the one that the program sees, for a new program to inherit. Returns what
 * mask_conceal() has to unblock. */
uint64_t mask_reveal(void);
void mask_conceal(uint64_t revealed);

/* Sends a signal that the library took back to where it came from. */
void signal_requeue(const siginfo_t *info);

#endif
