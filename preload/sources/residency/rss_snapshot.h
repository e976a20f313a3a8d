/*
 * A survey measures every watched range and all else that is resident. Surveys are paid for out of
 * the program's faults and CPU time, so their share of the cost is fixed whatever the size of the
 * process. Call these on the work stack of an entered thread, with signals blocked.
 */
#ifndef PROFINJ_SOURCES_RESIDENCY_RSS_SNAPSHOT_H
#define PROFINJ_SOURCES_RESIDENCY_RSS_SNAPSHOT_H

#include "preload/sources/residency/watches.h"
#include "preload/thread/thread.h"

/* At the start of a process image, also a forked one. */
void rss_snapshot_start(void);

/* At a thread's tick, with the faults that it took since the last. */
void rss_snapshot_if_earned(struct thread *thread, uint64_t faults);

/* A range that has left the table is about to be released, so the process may be at its peak. */
void rss_snapshot_if_peak(struct thread *thread, struct watch *leaving);

/* At the end of a process image. */
void rss_snapshot_finish(struct thread *thread);

#endif
