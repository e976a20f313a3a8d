/* The beginning and the end of a thread's recording. May be called in a hook. */
#ifndef PROFINJ_THREAD_THREAD_LIFECYCLE_H
#define PROFINJ_THREAD_THREAD_LIFECYCLE_H

#include "preload/thread/thread.h"

/* At the start of a process image. Returns false if the ends of threads cannot be seen. */
bool thread_lifecycle_start(void);

/*
 * Starts recording the calling thread in `thread`, whose origin is set. The caller has blocked all
 * signals; this restores `mask` and leaves the profiler.
 */
void thread_begin(struct thread *thread, uint64_t mask);

/* Like thread_enter(), but first starts recording a thread that was created without a hook. */
struct thread *thread_enter_or_adopt(void);

/* Writes what all live threads have used. On the work stack of `self`, as the process ends. */
void thread_flush_all(struct thread *self);

/* Records the calling thread's name if it has changed. On its work stack. */
void thread_note_name(struct thread *thread);

#endif
