/* Looks at another thread through /proc, which does not wake it. For the sampler thread alone. */
#ifndef PROFINJ_SOURCES_WALL_POLL_H
#define PROFINJ_SOURCES_WALL_POLL_H

#include "preload/sources/wall/wait_attribution.h"
#include "preload/thread/thread.h"

/*
 * Gives the calling thread a descriptor table of its own, and opens the files of `first` before
 * the program can give up the right to. Returns 0 or a negated error number.
 */
long wall_poll_start(const struct thread *first);

/* Brings `look` up to date, walking with the sampler's `self`. Returns false if `thread` is gone.
 */
bool wall_poll(struct thread *self, const struct thread *thread, struct thread_poll *poll);

/* What the main thread ended with, or 0 if it runs. */
int wall_poll_exit_status(void);

/* Brings the scheduler's figures in `times` up to date. Any thread may, with signals blocked. */
void wall_poll_scheduler(const struct thread *thread, struct thread_times *times);

#endif
