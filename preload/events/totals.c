#include "preload/events/totals.h"

#include "preload/core/window.h"
#include "preload/sources/source.h"

enum {
    MAX_TOTALS = DUMP_MAX_COUNTERS + MACHINE_BREAKPOINTS,
    UPDATE_INTERVAL_NS = 10000000,
    MOST_YIELDS = 1000,
};

struct total {
    const struct perf_event *event;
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

void totals_follow(const struct perf_event *event, struct dump_count *count,
                   _Atomic uint64_t *calls)
{
    if (totals.count < MAX_TOTALS)
        totals.items[totals.count++] = (struct total){event, {0}, count, calls};
}

static void update_one(struct total *total)
{
    struct dump_count now;
    if (!count_read(total->event, &now))
        return;
    if (total->count && !totals.is_paused)
        count_add_change(total->count, &total->last, &now);
    if (total->calls && !totals.is_paused)
        *total->calls += EXCESS(now.value, total->last.value);
    total->last = now;
}

/* Gives up after `yields` turns, because the thread at work may be the one that was interrupted. */
static void update(unsigned yields)
{
    for (; atomic_exchange(&totals.is_busy, true); SYSCALL(SYS_sched_yield))
        if (yields-- == 0)
            return;
    for (size_t i = 0; i < totals.count; i++)
        update_one(&totals.items[i]);
    totals.is_paused = !window_is_open(NULL);
    totals.is_busy = false;
}

void totals_window_changed(void)
{
    if (totals.count && process_is_recording())
        update(MOST_YIELDS);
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

static void interrupt(struct thread *thread, struct interrupt *interrupt)
{
    (void)thread;
    uint64_t now_ns = clock_monotonic_ns();
    if (!interrupt->is_tick || now_ns < totals.due_ns)
        return;
    totals.due_ns = now_ns + UPDATE_INTERVAL_NS;
    update(0);
}

static void finish(struct thread *self)
{
    (void)self;
    update(MOST_YIELDS);
}

const struct source totals_source = {
    .is_wanted = is_wanted,
    .start = start,
    .interrupt = interrupt,
    .finish = finish,
};
