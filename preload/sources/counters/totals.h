/*
 * Perf events that count over all threads of the process, copied to the dump now and then so that
 * little is lost to SIGKILL. What happens while recording is paused is left out.
 */
#ifndef PROFINJ_SOURCES_COUNTERS_TOTALS_H
#define PROFINJ_SOURCES_COUNTERS_TOTALS_H

#include "preload/sources/counters/counters.h"

/* An event for all threads of the process, and no child process. */
struct process_event {
    struct perf_event_attr attr;
    struct event_set set;
};

/*
 * As event_open_on(), with `attr` filled in. Before Linux 5.13 an event that threads inherit would
 * count child processes too, so there it covers the calling thread, and totals_follow() has every
 * later thread open its own.
 */
int process_event_open(struct process_event *opened, struct thread *thread,
                       const struct event *event);

/*
 * At the start of a process image: keeps `*count` or `*calls` up to date with an open event, which
 * reads as a dump_count.
 */
void totals_follow(const struct process_event *event, struct dump_count *count,
                   _Atomic uint64_t *calls);

#endif
