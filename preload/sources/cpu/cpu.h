/* What the CPU source offers to hooks and to other sources. */
#ifndef PROFINJ_SOURCES_CPU_CPU_H
#define PROFINJ_SOURCES_CPU_CPU_H

#include "preload/thread/thread.h"

/*
 * Before a yield. A thread that yields a busy core may never be running at a tick, and so would
 * never find out that it needs the perf clock.
 */
void cpu_check_for_missed_ticks(void);

/* After slow work in a source's `finish`, which would otherwise show as unsampled. */
void cpu_charge_finish_to_profiler(struct thread *self);

#endif
