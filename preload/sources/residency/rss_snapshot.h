/*
 * An RSS snapshot measures every watched range and all other resident memory. Snapshots have a time
 * budget that grows with the program's faults and CPU time, so their overhead does not depend on
 * the size of the process. Call these in the profiler, on the work stack, with signals blocked.
 */
#ifndef PROFINJ_SOURCES_RESIDENCY_RSS_SNAPSHOT_H
#define PROFINJ_SOURCES_RESIDENCY_RSS_SNAPSHOT_H

#include "preload/sources/residency/watches.h"
#include "preload/thread/thread.h"

/* At the start of a process image, also a forked one. */
void rss_snapshot_start(void);

/* At a thread's tick, with the faults that it took since the last. */
void rss_snapshot_if_due(struct thread *thread, uint64_t faults);

/* Whether releasing so many resident bytes calls for the function below. May be asked anywhere. */
bool rss_snapshot_is_large_release(uint64_t resident);

/* Before a watched range, already out of the table, is released: RSS may be at its peak. */
void rss_snapshot_if_peak(struct thread *thread, struct watch *releasing);

/* At the end of a process image. */
void rss_snapshot_finish(struct thread *thread);

#endif
