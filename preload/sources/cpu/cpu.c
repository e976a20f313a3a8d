/*
 * CPU time. A sample's weight is the thread's CPU time since its previous sample, so the total is
 * right at any rate.
 *
 * Where ticks are too rare or biased, a perf task clock adds samples of user code. Each of those
 * weighs one period, and the ticks that land in the kernel get the remaining time.
 */
#include "preload/sources/cpu/cpu.h"

#include <errno.h>

#include "preload/sources/cpu/registers.h"
#include "preload/sources/cpu/tick_bias.h"
#include "preload/sys/usage.h"
#include "preload/thread/perf.h"
#include "preload/thread/similar_threads.h"
#include "preload/thread/source.h"
#include "preload/thread/timer.h"
#include "preload/thread/window.h"

enum {
    /*
     * A tick this soon after a perf sample, at the same instruction, hit the delivery of that
     * signal.
     */
    DELIVERY_NS = 200000,
    /* A tick's delivery is taken to span these parts of a tick, before and after its handler. */
    ENTRY_DIVISOR = 20,
    RETURN_DIVISOR = 80,
    /*
     * This many user-mode ticks in a row are unlikely to be chance. If the perf clock gave no
     * sample among them, it has stopped working. If it did, unaccounted time beyond
     * MAX_KERNEL_TICKS is user time that it missed, not kernel time.
     */
    UNLIKELY_TICKS = 12,
    MAX_KERNEL_TICKS = 4,
    /* With no more user-mode ticks in a row than this, a thread is often in the kernel. */
    FEW_TICKS = 4,
    /* The perf clock counts time that a hypervisor took, so it is reset after this many samples. */
    MAX_ESTIMATES = 64,
};

struct cpu_state {
    _Atomic uint64_t accounted_ns; /* the thread's CPU time that has been attributed */
    _Atomic uint64_t profiler_ns;  /* spent in the profiler, and not written yet */
    _Atomic uint32_t last_stack;
    _Atomic uint32_t last_flags;
    uint64_t flush_start_ns; /* its CPU time when it began to flush the other threads, or 0 */

    struct perf_event clock;
    bool wants_clock;
    uint64_t clock_offset_ns; /* the thread's CPU time less the clock's count */
    unsigned estimates_left;  /* before that is measured again */
    uint64_t period_ns;
    uint64_t clock_sample_ns;
    uintptr_t clock_sample_pc;
    uint64_t ticks_since_clock; /* in user code, since that sample */
    uint64_t user_ticks;        /* since the last in the kernel */
    bool has_kernel_tick;
    bool expired_in_tick; /* the current period; see note_user_tick() */

    struct tick_bias bias;
    uint64_t checked_ns; /* on the monotonic clock: the last look for missed ticks at a yield */
};

/* The last sample of each group of threads. `detail` tells whether it was in the kernel. */
static struct similar_threads similar_threads;

static void start(struct thread *thread)
{
    (void)thread;
    if (!process.is_forked)
        return;
    similar_threads = (struct similar_threads){0};
    registers_after_fork();
}

static bool rate_exceeds_tick(void)
{
    return NS_PER_SECOND / process.settings.hz < clock_origin.kernel_tick_ns * 9 / 10;
}

/* A period near the tick's would fall in step with the scheduler's timeslices. */
static bool period_varies(void)
{
    return NS_PER_SECOND / process.settings.hz >= clock_origin.kernel_tick_ns / 2;
}

static uint64_t choose_period(struct thread *thread)
{
    uint64_t round = NS_PER_SECOND / process.settings.hz;
    if (period_varies())
        return round / 2 + thread_random(thread) % round;
    /* Slightly below the round period, to avoid aliasing with a periodic program. */
    return round - round / 200 - thread_random(thread) % (round / 100);
}

static void vary_period(struct thread *thread, struct cpu_state *state)
{
    uint64_t period_ns = choose_period(thread);
    if (perf_event_control(&state->clock, PERF_EVENT_IOC_PERIOD, &period_ns))
        state->period_ns = period_ns;
}

static void open_clock(struct thread *thread, struct cpu_state *state)
{
    state->period_ns = choose_period(thread);
    state->ticks_since_clock = 0;
    state->expired_in_tick = false;
    state->estimates_left = 0;
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = state->period_ns,
        .wakeup_events = 1,
        .exclude_kernel = true,
        .exclude_hv = true,
    };
    int error = perf_event_open(&state->clock, thread, &attr, PERF_SIGNALS);
    state->wants_clock = error == EAGAIN;
    if (error && error != EAGAIN && rate_exceeds_tick())
        perf_note_refusal(error, DUMP_LOSS_CLOCK_EVENTS);
    else if (error && error != EAGAIN && process.settings.perf)
        dump_header->perf_errno = error;
}

static void begin_thread(struct thread *thread)
{
    struct cpu_state *state = thread->source_state[SOURCE_CPU];
    state->bias.monotonic_ns = thread->start_ns;
    if (rate_exceeds_tick())
        open_clock(thread, state);
    if (thread->origin.kind == THREAD_CREATED)
        return;

    state->accounted_ns = state->bias.cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!window_is_open(thread))
        return;
    if (thread->origin.kind == THREAD_ADOPTED) {
        WRITE_RECORD(&thread->writer, DUMP_CPU, .ns = state->accounted_ns,
                     .flags = DUMP_SAMPLE_REMAINDER);
        return;
    }
    uint64_t before = usage_start.first_thread.cpu_ns;
    WRITE_RECORD(&thread->writer, DUMP_CPU, .ns = SATURATING_SUB(before, thread->inherited.cpu_ns),
                 .flags = DUMP_SAMPLE_STARTUP);
    state->profiler_ns = SATURATING_SUB(state->accounted_ns, before);
}

/* Only the perf clock can sample a thread whose ticks are biased. */
static void watch_for_bias(struct thread *thread, struct cpu_state *state,
                           struct interrupt *interrupt, uint64_t now)
{
    bool is_open = perf_event_is_open(&state->clock);
    bool was_biased = ticks_are_biased(&state->bias);
    tick_bias_update(&state->bias, interrupt, now);
    if (ticks_are_biased(&state->bias) == was_biased || (is_open && rate_exceeds_tick()))
        return;
    if (is_open)
        perf_event_close(&state->clock, thread);
    state->wants_clock = !was_biased;
}

static uint64_t weigh_clock_sample(struct cpu_state *state, uintptr_t pc, uint64_t now,
                                   uint64_t unaccounted_ns)
{
    uint64_t gap_ns = now - state->clock_sample_ns, period_ns = state->period_ns;
    if (state->expired_in_tick && gap_ns >= 2 * period_ns)
        period_ns *= 2;
    /* Setting a period restarts it, so the delivery of the last signal comes on top. */
    if (period_varies() && gap_ns - period_ns < DELIVERY_NS)
        period_ns = gap_ns;
    state->expired_in_tick = false;
    state->clock_sample_ns = now;
    state->clock_sample_pc = pc;
    state->ticks_since_clock = 0;
    uint64_t allowed = MAX_KERNEL_TICKS * clock_origin.kernel_tick_ns;
    uint64_t missed =
        state->user_ticks > UNLIKELY_TICKS ? SATURATING_SUB(unaccounted_ns, allowed) : 0;
    return MIN(unaccounted_ns, period_ns + missed / 4);
}

/*
 * A period that expires while the kernel delivers a tick gives no sample. In a thread that hardly
 * enters the kernel, that time would wait for a tick there, and so move to a much later stack.
 */
static void note_user_tick(struct cpu_state *state, uint64_t now)
{
    uint64_t tick_ns = clock_origin.kernel_tick_ns;
    uint64_t expiry_ns = state->clock_sample_ns + state->period_ns;
    bool is_in_user_code = ++state->user_ticks > FEW_TICKS || !state->has_kernel_tick;
    if (is_in_user_code && period_varies() && expiry_ns + tick_ns / ENTRY_DIVISOR > now &&
        expiry_ns < now + tick_ns / RETURN_DIVISOR)
        state->expired_in_tick = true;
}

/* The sample's weight: its part of the unaccounted time. */
static uint64_t weigh(struct cpu_state *state, const struct interrupt *interrupt, uint64_t now,
                      uint64_t unaccounted_ns)
{
    uintptr_t pc = arch_context_pc(interrupt->context);
    if (!perf_event_is_open(&state->clock))
        return unaccounted_ns;
    if (!interrupt->is_tick)
        return weigh_clock_sample(state, pc, now, unaccounted_ns);
    bool is_in_delivery = pc == state->clock_sample_pc &&
                          now < state->clock_sample_ns + DELIVERY_NS &&
                          !arch_context_in_syscall(interrupt->context);
    /* Leave one period for the perf clock's next sample, which may come at once. */
    if (interrupt->in_kernel && !is_in_delivery) {
        state->user_ticks = 0;
        state->has_kernel_tick = true;
        return SATURATING_SUB(unaccounted_ns, state->period_ns);
    }
    note_user_tick(state, now);
    return ++state->ticks_since_clock > UNLIKELY_TICKS ? unaccounted_ns : 0;
}

static void write_profiler_time(struct thread *self, struct cpu_state *state)
{
    uint64_t own = state->profiler_ns ? atomic_exchange(&state->profiler_ns, 0) : 0;
    if (own)
        WRITE_RECORD(&self->writer, DUMP_CPU, .ns = own,
                     .flags = DUMP_SAMPLE_PROFILER | DUMP_SAMPLE_REMAINDER);
}

static void write_sample(struct thread *thread, struct interrupt *interrupt, uint64_t weight)
{
    struct cpu_state *state = thread->source_state[SOURCE_CPU];
    write_profiler_time(thread, state);
    uint32_t stack = interrupt_stack(thread, interrupt);
    if (interrupt->slow_walk_ns) {
        state->accounted_ns += interrupt->slow_walk_ns;
        state->profiler_ns += interrupt->slow_walk_ns;
    }
    bool is_biased =
        state->bias.affects_last_tick && !state->wants_clock && !perf_event_is_open(&state->clock);
    uint32_t flags = interrupt->flags | (interrupt->in_kernel ? DUMP_SAMPLE_KERNEL : 0) |
                     (is_biased ? DUMP_SAMPLE_BIASED : 0) |
                     (interrupt->is_late ? DUMP_SAMPLE_LATE : 0);
    bool is_written =
        WRITE_RECORD(&thread->writer, DUMP_CPU, .stack = stack, .ns = weight, .flags = flags);
    if (flags & DUMP_SAMPLE_PROFILER)
        return;
    if (is_written && !interrupt->in_kernel && !interrupt->is_late &&
        process.settings.modes & DUMP_MODE_CPU)
        registers_sample(thread, interrupt->context);
    state->last_stack = stack;
    state->last_flags = flags & DUMP_SAMPLE_KERNEL;
    similar_threads_note(&similar_threads, thread,
                         (struct likely_stack){stack, interrupt->in_kernel});
}

static void write_skipped_sample(struct thread *thread, const struct interrupt *interrupt,
                                 uint64_t weight)
{
    struct cpu_state *state = thread->source_state[SOURCE_CPU];
    uint32_t stack = interrupt_likely_stack(interrupt);
    WRITE_RECORD(&thread->writer, DUMP_CPU, .stack = stack, .ns = weight,
                 .flags = DUMP_SAMPLE_REMAINDER | (interrupt->in_kernel ? DUMP_SAMPLE_KERNEL : 0));
    /* PROFINJ_KEEP keeps only the frames of the stack that was written last. */
    if (stack)
        state->last_stack = stack;
}

/*
 * Reading the CPU clock between ticks lets the scheduler end the thread's turn. Turns would then
 * start at samples, and the next sample would miss what the thread does first. So a perf sample
 * takes the time from its own event.
 */
static uint64_t read_cpu_time(struct cpu_state *state, const struct interrupt *interrupt)
{
    uint64_t count = 0;
    bool has_count = perf_event_read(&state->clock, &count, 1);
    if (has_count && !interrupt->is_tick && state->estimates_left) {
        state->estimates_left--;
        return count + state->clock_offset_ns;
    }
    uint64_t now = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    state->clock_offset_ns = now - count;
    state->estimates_left = has_count ? MAX_ESTIMATES : 0;
    return now;
}

static void take_sample(struct thread *thread, struct interrupt *interrupt)
{
    struct cpu_state *state = thread->source_state[SOURCE_CPU];
    if (!interrupt->is_tick && !perf_event_sent(&state->clock, interrupt->info))
        return;
    uint64_t now = read_cpu_time(state, interrupt);
    if (interrupt->is_tick)
        watch_for_bias(thread, state, interrupt, now);
    else
        tick_bias_note_clock_sample(&state->bias);
    uint64_t accounted = state->accounted_ns;
    uint64_t unaccounted_ns = SATURATING_SUB(now, accounted);
    uint64_t weight =
        interrupt->is_paused ? unaccounted_ns : weigh(state, interrupt, now, unaccounted_ns);
    if (!interrupt->is_tick && period_varies())
        vary_period(thread, state);
    /* The exchange fails only if another thread, exiting, has just flushed this one. */
    if (!weight ||
        !atomic_compare_exchange_strong(&state->accounted_ns, &accounted, accounted + weight) ||
        interrupt->is_paused)
        return;
    if (interrupt->in_profiler)
        state->profiler_ns += weight;
    else if (interrupt_may_walk(thread, interrupt))
        write_sample(thread, interrupt, weight);
    else
        write_skipped_sample(thread, interrupt, weight);
    if (state->wants_clock)
        open_clock(thread, state);
}

/* No stack can be given for the time that the ticks have missed. */
static void open_clock_if_starved(void *argument)
{
    struct thread *thread = argument;
    struct cpu_state *state = thread->source_state[SOURCE_CPU];
    uint64_t now = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    if (perf_event_is_open(&state->clock) || !tick_bias_find_starvation(&state->bias, now))
        return;
    open_clock(thread, state);
    if (!perf_event_is_open(&state->clock))
        return;
    uint64_t accounted = atomic_exchange(&state->accounted_ns, now);
    if (window_is_open(thread))
        WRITE_RECORD(&thread->writer, DUMP_CPU, .ns = SATURATING_SUB(now, accounted),
                     .flags = DUMP_SAMPLE_REMAINDER);
}

void cpu_check_for_missed_ticks(void)
{
    struct cpu_state *state = thread_current ? thread_current->source_state[SOURCE_CPU] : NULL;
    if (!state || ticks_are_biased(&state->bias))
        return;
    uint64_t now = clock_monotonic_ns();
    if (now < MAX(state->bias.monotonic_ns, state->checked_ns) + 2 * timer_interval_ns())
        return;
    state->checked_ns = now;
    struct thread *thread = thread_enter();
    if (!thread)
        return;
    if (thread->is_live && !thread->signals.is_suspended && process_is_own())
        thread_run(thread, open_clock_if_starved, thread);
    thread_leave(thread);
}

/* NULL if the calling thread's CPU time is not recorded. */
static struct cpu_state *caller_state(void)
{
    struct thread *caller = thread_current;
    return caller && caller->is_live ? caller->source_state[SOURCE_CPU] : NULL;
}

static void note_flush_start(void)
{
    struct cpu_state *state = caller_state();
    if (state && !state->flush_start_ns)
        state->flush_start_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
}

/*
 * At an exit or exec, the caller flushes every other thread and then itself. Signals are blocked,
 * so no sample shows that this time is the profiler's.
 */
static uint64_t take_flush_time(struct cpu_state *state, uint64_t now)
{
    uint64_t start_ns = state->flush_start_ns;
    state->flush_start_ns = 0;
    return start_ns ? SATURATING_SUB(now, start_ns) : 0;
}

/* The time since the last sample goes to that sample's stack, or else to a similar thread's. */
static void flush_thread(struct thread *self, struct thread *thread)
{
    struct cpu_state *state = thread->source_state[SOURCE_CPU];
    bool is_caller = thread == thread_current;
    if (!is_caller)
        note_flush_start();
    uint64_t now = clock_read_ns(clock_of_thread(thread->tid, THREAD_CLOCK_EXACT));
    uint64_t accounted = now ? atomic_exchange(&state->accounted_ns, now) : 0;
    uint64_t flush_ns = is_caller ? take_flush_time(state, now) : 0;
    uint64_t rest = SATURATING_SUB(now, accounted + flush_ns);
    bool is_open = window_is_open(self);
    if (flush_ns && is_open)
        state->profiler_ns += flush_ns;
    write_profiler_time(self, state);
    if (!rest || !is_open)
        return;

    uint32_t stack = state->last_stack;
    uint32_t flags = state->last_flags;
    if (!stack) {
        struct likely_stack seen = similar_threads_find(&similar_threads, thread);
        stack = seen.stack;
        flags = seen.detail ? DUMP_SAMPLE_KERNEL : 0;
    }
    /* After a gap this long, sampling had stopped, and the last stack is no guide. */
    if (rest > 2 * timer_interval_ns() + 2 * MAX_KERNEL_TICKS * clock_origin.kernel_tick_ns)
        stack = flags = 0;
    WRITE_RECORD(&self->writer, DUMP_CPU, .stack = stack, .ns = rest,
                 .flags = flags | DUMP_SAMPLE_REMAINDER);
}

void cpu_charge_finish_to_profiler(struct thread *self)
{
    struct cpu_state *state = caller_state();
    if (!state)
        return;
    uint64_t now = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
    uint64_t accounted = atomic_exchange(&state->accounted_ns, now);
    if (window_is_open(self))
        state->profiler_ns += SATURATING_SUB(now, accounted);
    write_profiler_time(self, state);
}

static void end_thread(struct thread *thread)
{
    struct cpu_state *state = thread->source_state[SOURCE_CPU];
    perf_event_close(&state->clock, thread);
}

const struct source cpu_source = {
    .modes = DUMP_MODE_CPU | DUMP_MODE_WALL,
    .thread_state_size = sizeof(struct cpu_state),
    .start = start,
    .begin_thread = begin_thread,
    .interrupt = take_sample,
    .flush_thread = flush_thread,
    .end_thread = end_thread,
};
