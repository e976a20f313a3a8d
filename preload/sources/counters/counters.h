/* PROFINJ_COUNTERS: events counted over the whole process, and on a thread for its regions. */
#ifndef PROFINJ_SOURCES_COUNTERS_COUNTERS_H
#define PROFINJ_SOURCES_COUNTERS_COUNTERS_H

#include "preload/sources/counters/event_set.h"

/* The number of events requested, available or not. Fixed once the process has started. */
extern HIDDEN size_t counter_count;

struct thread_counters {
    struct event_set events[DUMP_MAX_COUNTERS];
    uint64_t excluded[DUMP_MAX_COUNTERS]; /* what the library caused, which readings leave out */
};

/* On the thread itself, with signals blocked. */
void thread_counters_open(struct thread_counters *counters, struct thread *thread);
void thread_counters_close(struct thread_counters *counters, struct thread *thread);

/* On the thread itself, anywhere. Fills counter_count counts; a closed event reads as 0. */
void thread_counters_read(const struct thread_counters *counters, struct dump_count *counts);

/* Makes later readings leave out what has happened since this one. */
void thread_counters_exclude_since(struct thread_counters *counters,
                                   const struct dump_count *reading);

static inline void count_add_change(struct dump_count *sum, const struct dump_count *before,
                                    const struct dump_count *after)
{
    sum->value += SATURATING_SUB(after->value, before->value);
    sum->enabled_ns += SATURATING_SUB(after->enabled_ns, before->enabled_ns);
    sum->running_ns += SATURATING_SUB(after->running_ns, before->running_ns);
}

#endif
