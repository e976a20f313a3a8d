/* A poll reads another thread's state from /proc, without waking it. For the sampler thread. */
#ifndef PROFINJ_SOURCES_WALL_POLL_H
#define PROFINJ_SOURCES_WALL_POLL_H

#include "preload/sources/wall/wait_attribution.h"
#include "preload/thread/thread.h"

/* Sets `proc_tid`. Each thread calls it for itself, before it is polled. */
void wall_poll_identify(struct thread *self);

/*
 * Gives the calling thread its own descriptor table, and opens the files of `first` before the
 * program can drop its privileges. Returns 0 or a negated error number.
 */
long wall_poll_start(const struct thread *first);

/* Updates `poll`, unwinding with the sampler's `self`. False if `thread` is gone. */
bool wall_poll(struct thread *self, const struct thread *thread, struct thread_poll *poll);

/* The main thread's exit status, or 0 if it is still running. */
int wall_poll_exit_status(void);

/* Updates the scheduler's figures in `times`. Any thread may call it, with signals blocked. */
void wall_poll_scheduler(const struct thread *thread, struct thread_times *times);

#endif
