/*
 * The recording window: the time in which samples count. PROFINJ_DELAY, DURATION and TOGGLE, and
 * profinj_pause() open and close it. Frees and unmappings are recorded outside it too. May be used
 * anywhere.
 */
#ifndef PROFINJ_THREAD_WINDOW_H
#define PROFINJ_THREAD_WINDOW_H

#include "preload/thread/thread.h"

/* Whether the window may ever have been closed. */
extern HIDDEN _Atomic bool window_is_in_use;

void window_start(struct thread *thread);

/* The slow path of window_is_open(). Given a thread, it also records a change. */
bool window_check(struct thread *thread);

/* `thread` is in the profiler, or NULL. */
static ALWAYS_INLINE bool window_is_open(struct thread *thread)
{
    /* Relaxed: another thread's pause has no exact moment in this one. */
    return LIKELY(!atomic_load_explicit(&window_is_in_use, memory_order_relaxed)) ||
           window_check(thread);
}

void window_set_paused(bool is_paused);
void window_toggle(void);

#endif
