/*
 * Perf events that count over all threads of the process, copied to the dump now and then so that
 * little is lost to SIGKILL. What happens while recording is paused is left out.
 */
#ifndef PROFINJ_EVENTS_TOTALS_H
#define PROFINJ_EVENTS_TOTALS_H

#include "preload/events/counters.h"

/* Makes an event count the threads that the calling one will start, and no child process. */
static inline void totals_cover_threads(struct perf_event_attr *attr)
{
    attr->inherit = attr->inherit_thread = true;
}

/*
 * At the start of a process image: keeps `*count` or `*calls` up to date with an open event, which
 * reads as a dump_count.
 */
void totals_follow(const struct perf_event *event, struct dump_count *count,
                   _Atomic uint64_t *calls);

/* Recording has just been paused or resumed. May be called anywhere. */
void totals_window_changed(void);

#endif
