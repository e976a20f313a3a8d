/* Looks at another thread through /proc, which does not wake it. For the sampler thread alone. */
#ifndef PROFINJ_SOURCES_WALL_PROBE_H
#define PROFINJ_SOURCES_WALL_PROBE_H

#include "preload/core/thread.h"
#include "preload/sources/wall_ledger.h"

/*
 * Gives the calling thread a descriptor table of its own, and opens the files of `first` before
 * the program can give up the right to. Returns 0 or a negated error number.
 */
long wall_probe_start(const struct thread *first);

/* Brings `look` up to date, walking with the sampler's `self`. Returns false if `thread` is gone.
 */
bool wall_probe(struct thread *self, const struct thread *thread, struct wall_look *look);

/* What the main thread ended with, or 0 if it runs. */
int wall_probe_exit_status(void);

/* Brings the scheduler's figures in `times` up to date. Any thread may, with signals blocked. */
void wall_probe_scheduler(const struct thread *thread, struct thread_times *times);

#endif
