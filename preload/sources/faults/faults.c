/*
 * A perf event samples the faults of user code, with their address. The rest of the thread's count
 * by getrusage, which is all of it where there is no event, is charged to the stacks of CPU ticks.
 *
 * The first perf_event_open on a machine can take tens of ms. So at the defaults a thread opens its
 * events only once it faults, or is about to.
 */
#include "preload/sources/faults/faults.h"

#include "preload/sources/faults/stream.h"
#include "preload/sys/usage.h"
#include "preload/thread/window.h"

enum {
    FAULTS_TO_OPEN = 256,
    BYTES_TO_OPEN = 1 << 20,
    /* This many threads open theirs at birth, once the process has shown that it faults. */
    EAGER_THREADS = 64,
    /* Counted faults wait this many ticks for one in the kernel, which is where faults happen. */
    PATIENCE_TICKS = 4,
};

enum fault_kind {
    FAULT_MINOR,
    FAULT_MAJOR,
    FAULT_KINDS,
};

struct faults_state {
    struct fault_stream streams[FAULT_KINDS];
    uint64_t counted; /* faults that went unsampled for want of an event */
    uint64_t expected_bytes;
    uint64_t last_total;
    uint32_t owed_stack; /* where `owed` goes if no better tick comes */
    uint32_t owed_ticks;
    uint32_t kernel_stack; /* of the last tick that could have been a fault's */
    uint32_t ticks_since_kernel;
};

static _Atomic bool process_faults;
static _Atomic unsigned eager_threads;

static bool is_wanted(void)
{
    return process_has_mode(DUMP_MODE_FAULTS);
}

static void start(struct thread *thread)
{
    (void)thread;
    process_faults = false;
    eager_threads = 0;
}

/* Also sets aside the library's own faults that no event has seen. */
static void read_totals(struct thread *thread, uint64_t totals[FAULT_KINDS])
{
    struct faults_state *state = thread->source_state[SOURCE_FAULTS];
    bool is_self = thread == thread_current;
    struct fault_counts all = is_self ? usage_faults() : usage_faults_of(thread->tid);
    totals[FAULT_MINOR] = all.minor;
    totals[FAULT_MAJOR] = all.major;
    if (!is_self)
        return;
    struct fault_counts taken = usage_take_own(all);
    const uint64_t own[FAULT_KINDS] = {taken.minor, taken.major};
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        state->streams[kind].settled += own[kind];
        state->streams[kind].own += own[kind];
    }
}

/* Faults so far are set aside, as they would otherwise pass for those of system calls. */
static void open_minor_stream(void *argument)
{
    struct thread *thread = argument;
    struct faults_state *state = thread->source_state[SOURCE_FAULTS];
    struct fault_stream *stream = &state->streams[FAULT_MINOR];
    uint64_t totals[FAULT_KINDS];
    fault_stream_open(stream, thread);
    if (!fault_stream_has_event(stream))
        return;
    process_faults = true;
    read_totals(thread, totals);
    uint64_t earlier = SATURATING_SUB(totals[FAULT_MINOR], stream->settled);
    stream->settled += earlier;
    thread->work_stack.counts_faults = false;
    if (window_is_open(thread))
        fault_stream_write(stream, thread, state->owed_stack, stream->owed + earlier,
                           DUMP_SAMPLE_COUNTED | DUMP_SAMPLE_REMAINDER);
    stream->owed = 0;
}

void faults_expect(struct thread *thread, size_t bytes)
{
    struct faults_state *state = thread->source_state[SOURCE_FAULTS];
    if (!state || thread->is_borrowed || state->expected_bytes >= BYTES_TO_OPEN)
        return;
    state->expected_bytes += bytes;
    if (state->expected_bytes >= BYTES_TO_OPEN &&
        !fault_stream_has_event(&state->streams[FAULT_MINOR]) && process_is_own())
        thread_run(thread, open_minor_stream, thread);
}

static void settle_earlier_faults(struct thread *thread, struct faults_state *state)
{
    const struct dump_usage *before = &usage_start.first_thread;
    bool is_first = thread->origin.kind == THREAD_FIRST;
    uint64_t totals[FAULT_KINDS];
    read_totals(thread, totals);
    uint64_t earlier[FAULT_KINDS] = {
        is_first ? SATURATING_SUB(before->minor_faults, thread->inherited.minor_faults) : totals[0],
        is_first ? SATURATING_SUB(before->major_faults, thread->inherited.major_faults) : totals[1],
    };
    uint64_t own[FAULT_KINDS] = {totals[0] - before->minor_faults,
                                 totals[1] - before->major_faults};
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        state->streams[kind].settled = totals[kind];
        state->streams[kind].own = 0;
        if (!window_is_open(thread))
            continue;
        fault_stream_write(&state->streams[kind], thread, 0, earlier[kind],
                           is_first ? DUMP_SAMPLE_STARTUP : DUMP_SAMPLE_REMAINDER);
        state->streams[kind].own = is_first ? own[kind] : 0;
    }
}

static void begin_thread(struct thread *thread)
{
    struct faults_state *state = thread->source_state[SOURCE_FAULTS];
    state->streams[FAULT_MAJOR].is_major = true;
    state->ticks_since_kernel = PATIENCE_TICKS;
    thread->work_stack.counts_faults = true;
    if (thread->origin.kind != THREAD_CREATED)
        settle_earlier_faults(thread, state);
    if (process.settings.fault_period) {
        open_minor_stream(thread);
        fault_stream_open(&state->streams[FAULT_MAJOR], thread);
    } else if (process_faults && eager_threads++ < EAGER_THREADS) {
        open_minor_stream(thread);
    }
}

static void pay_owed(struct thread *self, struct faults_state *state, uint32_t stack,
                     uint32_t flags)
{
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        struct fault_stream *stream = &state->streams[kind];
        uint32_t where = fault_stream_has_event(stream) ? DUMP_SAMPLE_KERNEL : 0;
        fault_stream_write(stream, self, stack, stream->owed, flags | where | DUMP_SAMPLE_COUNTED);
        stream->owed = 0;
    }
}

static bool is_owing(const struct faults_state *state)
{
    return state->streams[FAULT_MINOR].owed || state->streams[FAULT_MAJOR].owed;
}

/* Adds what getrusage has counted, and no event, to what is owed. */
static void count_unseen(struct thread *thread, struct faults_state *state, bool is_paused)
{
    uint64_t totals[FAULT_KINDS];
    read_totals(thread, totals);
    if (totals[FAULT_MINOR] + totals[FAULT_MAJOR] == state->last_total)
        return;
    state->last_total = totals[FAULT_MINOR] + totals[FAULT_MAJOR];
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        struct fault_stream *stream = &state->streams[kind];
        uint64_t known = stream->settled + fault_stream_unsampled(stream, thread);
        uint64_t unseen = SATURATING_SUB(totals[kind], known);
        stream->settled += unseen;
        stream->owed += is_paused ? 0 : unseen;
        if (kind == FAULT_MINOR)
            state->counted += unseen;
    }
}

static void charge_tick(struct thread *thread, struct interrupt *interrupt)
{
    struct faults_state *state = thread->source_state[SOURCE_FAULTS];
    bool was_owing = is_owing(state);
    count_unseen(thread, state, interrupt->is_paused);
    if (interrupt->is_paused)
        return;

    bool has_event = fault_stream_has_event(&state->streams[FAULT_MINOR]);
    bool could_be_fault = interrupt->in_kernel && (!has_event || state->streams[FAULT_MAJOR].owed ||
                                                   arch_context_in_syscall(interrupt->context));
    state->ticks_since_kernel++;
    if (!is_owing(state))
        return;
    uint32_t stack = interrupt_stack(thread, interrupt);
    if (could_be_fault) {
        state->kernel_stack = state->owed_stack = stack;
        state->ticks_since_kernel = 0;
        pay_owed(thread, state, stack, interrupt->flags);
    } else if (!was_owing) {
        bool is_recent = state->ticks_since_kernel <= PATIENCE_TICKS;
        state->owed_stack = is_recent ? state->kernel_stack : stack;
        state->owed_ticks = 0;
    } else if (++state->owed_ticks >= PATIENCE_TICKS) {
        pay_owed(thread, state, state->owed_stack, 0);
    }
}

static void tend_streams(struct thread *thread, struct faults_state *state)
{
    struct fault_stream *minor = &state->streams[FAULT_MINOR];
    bool is_due = state->counted >= FAULTS_TO_OPEN || process.settings.fault_period;
    if (is_due && !fault_stream_has_event(minor) && !minor->was_refused)
        open_minor_stream(thread);
    /* Major faults are slow enough to be worth an event from the first few on. */
    if (fault_stream_has_event(minor) && state->streams[FAULT_MAJOR].settled > 0)
        fault_stream_open(&state->streams[FAULT_MAJOR], thread);
}

static void on_interrupt(struct thread *thread, struct interrupt *interrupt)
{
    struct faults_state *state = thread->source_state[SOURCE_FAULTS];
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++)
        fault_stream_take_samples(&state->streams[kind], thread, interrupt);
    if (interrupt->in_profiler)
        return;
    if (interrupt->is_tick) {
        charge_tick(thread, interrupt);
        tend_streams(thread, state);
    }
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        struct fault_stream *stream = &state->streams[kind];
        fault_period_vary(&stream->period, thread, &stream->event, stream->event_count);
        fault_stream_take_samples(stream, thread, NULL);
    }
}

static void flush_thread(struct thread *self, struct thread *thread)
{
    struct faults_state *state = thread->source_state[SOURCE_FAULTS];
    bool is_paused = !window_is_open(self);
    bool has_stack = is_owing(state) || state->ticks_since_kernel < PATIENCE_TICKS;
    for (enum fault_kind kind = 0; thread == self && kind < FAULT_KINDS; kind++)
        fault_stream_take_samples(&state->streams[kind], thread, NULL);
    count_unseen(thread, state, is_paused);
    pay_owed(self, state, has_stack ? state->owed_stack : 0, DUMP_SAMPLE_REMAINDER);
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++)
        fault_stream_flush(&state->streams[kind], self, thread);
}

static void end_thread(struct thread *thread)
{
    struct faults_state *state = thread->source_state[SOURCE_FAULTS];
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++)
        perf_event_close(&state->streams[kind].event, thread);
}

const struct source faults_source = {
    .is_wanted = is_wanted,
    .thread_state_size = sizeof(struct faults_state),
    .start = start,
    .begin_thread = begin_thread,
    .interrupt = on_interrupt,
    .flush_thread = flush_thread,
    .end_thread = end_thread,
};
