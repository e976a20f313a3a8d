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

/* Takes the scheduler's figures from the text of a schedstat file. May be used anywhere. */
void thread_times_parse(const char *text, struct thread_times *times);

#endif
