#include "preload/sources/counters/totals.h"

#include <errno.h>

#include "preload/dump/message.h"
#include "preload/sources/counters/opening.h"
#include "preload/sys/text.h"
#include "preload/thread/source.h"
#include "preload/thread/window.h"

enum {
    MAX_TOTALS = DUMP_MAX_COUNTERS + ARCH_BREAKPOINTS,
    UPDATE_INTERVAL_NS = 10000000,
    MAX_YIELDS = 1000,
};

struct total {
    const struct process_event *event;
    struct dump_count last;
    struct dump_count *count;
    _Atomic uint64_t *calls;
};

static struct {
    struct total items[MAX_TOTALS];
    size_t count;
    bool is_paused;
    _Atomic bool is_busy;
    _Atomic uint64_t due_ns;
} totals;

/* A thread's own events, for the totals that it does not inherit. */
struct thread_totals {
    struct event_set sets[MAX_TOTALS];
    struct dump_count last[MAX_TOTALS];
    bool has_events;
    bool is_paused;
    _Atomic bool is_busy;
};

int process_event_open(struct process_event *opened, struct thread *thread,
                       const struct event *event)
{
    struct perf_event_attr *attr = &opened->attr;
    attr->inherit = attr->inherit_thread = true;
    int error = event_open_on(thread, event, attr, 0, &opened->set);
    if (error != EINVAL)
        return error;
    attr->inherit = attr->inherit_thread = false;
    return event_open_on(thread, event, attr, 0, &opened->set);
}

void totals_follow(const struct process_event *event, struct dump_count *count,
                   _Atomic uint64_t *calls)
{
    if (totals.count < MAX_TOTALS)
        totals.items[totals.count++] = (struct total){event, {0}, count, calls};
}

static void add_to(uint64_t *sum, uint64_t amount)
{
    /* Relaxed: a sum orders nothing. */
    __atomic_fetch_add(sum, amount, __ATOMIC_RELAXED);
}

/* Adds what `set` has counted since `*last`. Several threads may add to one total at once. */
static void add_change(const struct total *total, const struct event_set *set,
                       struct dump_count *last, bool was_paused)
{
    struct dump_count now, change = {0};
    if (!event_set_read(set, &now))
        return;
    if (!was_paused)
        count_add_change(&change, last, &now);
    *last = now;
    if (total->calls)
        *total->calls += change.value;
    if (total->count) {
        add_to(&total->count->value, change.value);
        add_to(&total->count->enabled_ns, change.enabled_ns);
        add_to(&total->count->running_ns, change.running_ns);
    }
}

/* Gives up after `yields` tries: this signal may have interrupted the holder of the lock. */
static void update(unsigned yields)
{
    for (; atomic_exchange(&totals.is_busy, true); SYSCALL(SYS_sched_yield))
        if (yields-- == 0)
            return;
    for (size_t i = 0; i < totals.count; i++)
        add_change(&totals.items[i], &totals.items[i].event->set, &totals.items[i].last,
                   totals.is_paused);
    totals.is_paused = !window_is_open(NULL);
    totals.is_busy = false;
}

static void update_thread(struct thread *thread)
{
    struct thread_totals *own = thread->source_state[SOURCE_TOTALS];
    if (!own->has_events || atomic_exchange(&own->is_busy, true))
        return;
    for (size_t i = 0; i < totals.count; i++)
        add_change(&totals.items[i], &own->sets[i], &own->last[i], own->is_paused);
    own->is_paused = !window_is_open(NULL);
    own->is_busy = false;
}

static void window_changed(void)
{
    if (!totals.count || !process_is_recording())
        return;
    update(MAX_YIELDS);
    if (thread_current)
        update_thread(thread_current);
}

static bool is_wanted(void)
{
    return process.settings.counters || process.settings.calls;
}

static void start(struct thread *thread)
{
    totals.count = 0;
    totals.is_busy = false;
    totals.is_paused = !window_is_open(thread);
}

static void begin_thread(struct thread *thread)
{
    static _Atomic bool has_warned;
    struct thread_totals *own = thread->source_state[SOURCE_TOTALS];
    for (size_t i = 0; thread->origin.kind != THREAD_FIRST && i < totals.count; i++) {
        const struct perf_event_attr *attr = &totals.items[i].event->attr;
        if (attr->inherit)
            continue;
        own->is_paused = !window_is_open(NULL);
        own->has_events = true;
        int error = event_set_open(&own->sets[i], thread, attr, 0);
        if (error && !atomic_exchange(&has_warned, true))
            message_say("counts of events and calls leave out some threads: %s",
                        text_of_error(error));
    }
}

static void flush_thread(struct thread *self, struct thread *thread)
{
    (void)self;
    update_thread(thread);
}

static void end_thread(struct thread *thread)
{
    struct thread_totals *own = thread->source_state[SOURCE_TOTALS];
    for (size_t i = 0; own->has_events && i < totals.count; i++)
        event_set_close(&own->sets[i], thread);
}

static void interrupt(struct thread *thread, struct interrupt *interrupt)
{
    if (interrupt->is_tick)
        update_thread(thread);
    uint64_t now_ns = clock_monotonic_ns();
    if (!interrupt->is_tick || now_ns < totals.due_ns)
        return;
    totals.due_ns = now_ns + UPDATE_INTERVAL_NS;
    update(0);
}

static void finish(struct thread *self)
{
    (void)self;
    update(MAX_YIELDS);
}

const struct source totals_source = {
    .is_wanted = is_wanted,
    .thread_state_size = sizeof(struct thread_totals),
    .start = start,
    .begin_thread = begin_thread,
    .interrupt = interrupt,
    .flush_thread = flush_thread,
    .end_thread = end_thread,
    .finish = finish,
    .window_changed = window_changed,
};
