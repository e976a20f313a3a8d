/*
 * Each thread's CPU-time timer. The kernel checks it only at ticks, and sends the signal on the
 * return to user mode, so it interrupts no system call. A thread changes only its own timer.
 */
#ifndef PROFINJ_THREAD_TIMER_H
#define PROFINJ_THREAD_TIMER_H

#include "preload/thread/source.h"

/* With signals blocked. */
void timer_begin(struct thread *thread);
void timer_end(struct thread *thread);

/* The mean CPU time between two of its signals. */
uint64_t timer_interval_ns(void);

bool timer_sent(const siginfo_t *info);

/* Whether a signal came from the library's timers or perf events. May be called anywhere. */
bool signal_is_sample(const siginfo_t *info);

/* In the handler: tells what kind of tick it was, and sets the timer again. */
void timer_expired(struct thread *thread, struct interrupt *interrupt);

/* The rest may be called anywhere. */

/* Moves the timer and the perf events to the spare signal, if that is now preferred. */
void timer_switch_to_spare(struct thread *thread);

/* Stops all sampling signals to the thread, and discards any that is pending. */
void timer_suspend(struct thread *thread);
void timer_resume(struct thread *thread);

#endif
