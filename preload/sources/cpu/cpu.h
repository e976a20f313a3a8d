/* What the CPU source offers to hooks. */
#ifndef PROFINJ_SOURCES_CPU_CPU_H
#define PROFINJ_SOURCES_CPU_CPU_H

/*
 * Before a yield. A thread that yields a busy core may never be running at a tick, and so would
 * never find out that it needs the perf clock.
 */
void cpu_check_for_missed_ticks(void);

#endif
