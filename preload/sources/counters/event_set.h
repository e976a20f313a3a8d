/*
 * One event, on whichever core the thread runs. A hybrid processor has a PMU for each type of core,
 * so there a generic hardware event is a perf event on each. May be used in a handler or a hook.
 */
#ifndef PROFINJ_SOURCES_COUNTERS_EVENT_SET_H
#define PROFINJ_SOURCES_COUNTERS_EVENT_SET_H

#include "preload/common/event.h"
#include "preload/common/format.h"
#include "preload/thread/perf.h"

/* All zeros when closed. It must stay where it is while it is open. */
struct event_set {
    struct perf_event members[EVENT_MAX_CORE_TYPES];
};

/*
 * As perf_event_open(). An event's first set is opened at the start, which may read /sys. It is
 * enough that the performance cores have the event: time on others then shows as not running.
 */
int event_set_open(struct event_set *set, struct thread *thread, const struct perf_event_attr *attr,
                   unsigned options);
void event_set_close(struct event_set *set, struct thread *thread);

static inline bool event_set_is_open(const struct event_set *set)
{
    return perf_event_is_open(&set->members[0]);
}

/* The sum, for a set that was opened with event_attributes(). Zero, and false, on failure. */
bool event_set_read(const struct event_set *set, struct dump_count *count);

bool event_set_sent(const struct event_set *set, const siginfo_t *info);
void event_set_control(const struct event_set *set, unsigned long request, const void *argument);

#endif
