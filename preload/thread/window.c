#include "preload/thread/window.h"

#include "preload/thread/source.h"

_Atomic bool window_is_in_use;

static _Atomic bool is_paused;
static _Atomic bool dump_says_closed;

void window_start(struct thread *thread)
{
    dump_says_closed = false;
    if (process.settings.delay_ns || process.settings.duration_ns)
        window_is_in_use = true;
    window_is_open(thread);
}

static bool is_within_times(void)
{
    const struct settings *settings = &process.settings;
    if (!settings->delay_ns && !settings->duration_ns)
        return true;
    uint64_t now = clock_monotonic_ns();
    uint64_t elapsed = SATURATING_SUB(now, process.run_start_ns);
    return elapsed >= settings->delay_ns &&
           (!settings->duration_ns || elapsed - settings->delay_ns < settings->duration_ns);
}

bool window_check(struct thread *thread)
{
    bool is_open = !is_paused && is_within_times();
    if (thread && dump_says_closed == is_open &&
        atomic_exchange(&dump_says_closed, !is_open) == is_open) {
        dump_header->flags |= DUMP_WINDOWED;
        WRITE_RECORD(&thread->writer, DUMP_RECORDING, .is_on = is_open);
        sources_window_changed();
    }
    return is_open;
}

void window_set_paused(bool paused)
{
    is_paused = paused;
    window_is_in_use = true;
    struct thread *thread = thread_enter_or_borrow();
    if (thread) {
        window_check(thread);
        thread_leave(thread);
    }
}

void window_toggle(void)
{
    window_set_paused(!is_paused);
}
