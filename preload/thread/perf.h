/* Perf events of the calling thread. May be used in a handler or a hook. */
#ifndef PROFINJ_THREAD_PERF_H
#define PROFINJ_THREAD_PERF_H

#include <linux/perf_event.h>

#include "preload/thread/thread.h"

/* All zeros when closed. It must stay where it is while it is open. */
struct perf_event {
    struct descriptor *descriptor;
    struct perf_event_mmap_page *page; /* with one page of ring after it, if it has one */
    size_t mapped_size;
    int signal_fd;           /* the number that its signals carry */
    struct perf_event *next; /* of those that signal the same thread */
};

enum perf_option {
    PERF_SIGNALS = 1 << 0, /* each overflow interrupts the thread; needs attr.wakeup_events = 1 */
    PERF_PAGE = 1 << 1,    /* maps the control page, for rdpmc */
    PERF_RING = 1 << 2,    /* maps that and a ring */
};

/*
 * Opens and enables an event, with signals blocked. Returns 0 or an error number: EPERM also under
 * PROFINJ_PERF=off, EMFILE when the descriptor budget is spent, EAGAIN when it is worth trying
 * again.
 */
int perf_event_open(struct perf_event *event, struct thread *thread,
                    const struct perf_event_attr *attr, unsigned options);

/*
 * Records that a thread could not open an event, and why. It prints nothing: many kernels and
 * containers refuse perf events, and the report says so where it matters.
 */
void perf_note_refusal(int error, enum dump_loss loss);

/* On the thread that opened it. Does nothing to a closed event. */
void perf_event_close(struct perf_event *event, struct thread *thread);

static inline bool perf_event_is_open(const struct perf_event *event)
{
    return event->descriptor;
}

/* Whether a signal came from this event. */
static inline bool perf_event_sent(const struct perf_event *event, const siginfo_t *info)
{
    return event->descriptor && info->si_code > 0 && info->si_fd == event->signal_fd;
}

/* Reads the count, and what else attr.read_format asks for. Any thread may. */
bool perf_event_read(const struct perf_event *event, uint64_t *values, size_t count);

bool perf_event_control(const struct perf_event *event, unsigned long request,
                        const void *argument);

/* Takes the ring's next sample, as its first `count` words. False when there is none. */
bool perf_event_next_sample(struct perf_event *event, uint64_t *words, size_t count);

/* Makes a thread's events send the signal that it is now sampled with. */
void perf_events_redirect(struct thread *thread);

/* Sends one request, such as PERF_EVENT_IOC_DISABLE, to all events that signal a thread. */
void perf_events_control(struct thread *thread, unsigned long request);

#endif
