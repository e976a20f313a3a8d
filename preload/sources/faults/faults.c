/*
 * A perf event samples the page faults of user code, with their addresses. getrusage counts all of
 * a thread's faults; those that no event saw are charged to the stacks of CPU ticks.
 *
 * The first perf_event_open on a machine can take tens of ms. So by default a thread opens its
 * events only once it faults often, or has just been given much memory.
 */
#include "preload/sources/faults/faults.h"

#include "preload/sources/faults/stream.h"
#include "preload/sys/usage.h"
#include "preload/thread/window.h"

enum {
    FAULTS_TO_OPEN = 256,
    BYTES_TO_OPEN = 1 << 20,
    /* Once any thread has an event, this many new threads open theirs as they start. */
    EAGER_THREADS = 64,
    /* Pending faults wait this many ticks for a tick in the kernel, where faults are handled. */
    MAX_PENDING_TICKS = 4,
};

enum fault_kind {
    FAULT_MINOR,
    FAULT_MAJOR,
    FAULT_KINDS,
};

struct faults_state {
    struct fault_stream streams[FAULT_KINDS];
    uint64_t counted; /* minor faults that no event saw */
    uint64_t expected_bytes;
    uint64_t last_total;
    uint32_t pending_stack; /* gets the pending faults if no kernel tick comes */
    uint32_t pending_ticks;
    uint32_t kernel_stack; /* of the last tick that may have been in a fault */
    uint32_t ticks_since_kernel;
};

static _Atomic bool process_has_event;
static _Atomic unsigned eager_threads;

static void start(struct thread *thread)
{
    (void)thread;
    process_has_event = false;
    eager_threads = 0;
}

/* Also takes out the profiler's own faults that no event saw. */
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
        state->streams[kind].accounted += own[kind];
        state->streams[kind].own += own[kind];
    }
}

/* Earlier faults are written now, or they would be taken for faults inside system calls. */
static void open_minor_stream(void *argument)
{
    struct thread *thread = argument;
    struct faults_state *state = thread->source_state[SOURCE_FAULTS];
    struct fault_stream *stream = &state->streams[FAULT_MINOR];
    uint64_t totals[FAULT_KINDS];
    fault_stream_open(stream, thread);
    if (!fault_stream_has_event(stream))
        return;
    process_has_event = true;
    read_totals(thread, totals);
    uint64_t earlier = SATURATING_SUB(totals[FAULT_MINOR], stream->accounted);
    stream->accounted += earlier;
    thread->work_stack.counts_faults = false;
    if (window_is_open(thread))
        fault_stream_write(stream, thread, state->pending_stack, stream->pending + earlier,
                           DUMP_SAMPLE_COUNTED | DUMP_SAMPLE_REMAINDER, 0);
    stream->pending = 0;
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

static void write_earlier_faults(struct thread *thread, struct faults_state *state)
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
        state->streams[kind].accounted = totals[kind];
        state->streams[kind].own = 0;
        if (!window_is_open(thread))
            continue;
        fault_stream_write(&state->streams[kind], thread, 0, earlier[kind],
                           is_first ? DUMP_SAMPLE_STARTUP : DUMP_SAMPLE_REMAINDER, 0);
        state->streams[kind].own = is_first ? own[kind] : 0;
    }
}

static void begin_thread(struct thread *thread)
{
    struct faults_state *state = thread->source_state[SOURCE_FAULTS];
    state->streams[FAULT_MAJOR].is_major = true;
    state->ticks_since_kernel = MAX_PENDING_TICKS;
    thread->work_stack.counts_faults = true;
    if (thread->origin.kind != THREAD_CREATED)
        write_earlier_faults(thread, state);
    if (process.settings.fault_period) {
        open_minor_stream(thread);
        fault_stream_open(&state->streams[FAULT_MAJOR], thread);
    } else if (process_has_event && eager_threads++ < EAGER_THREADS) {
        open_minor_stream(thread);
    }
}

static void write_pending(struct thread *self, struct faults_state *state, uint32_t stack,
                          uint32_t flags)
{
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        struct fault_stream *stream = &state->streams[kind];
        uint32_t where = fault_stream_has_event(stream) ? DUMP_SAMPLE_KERNEL : 0;
        fault_stream_write(stream, self, stack, stream->pending,
                           flags | where | DUMP_SAMPLE_COUNTED, 0);
        stream->pending = 0;
    }
}

static bool has_pending(const struct faults_state *state)
{
    return state->streams[FAULT_MINOR].pending || state->streams[FAULT_MAJOR].pending;
}

/* Adds the faults that getrusage has counted, and no event has, to the pending ones. */
static void update_pending(struct thread *thread, struct faults_state *state, bool is_paused)
{
    uint64_t totals[FAULT_KINDS];
    read_totals(thread, totals);
    if (totals[FAULT_MINOR] + totals[FAULT_MAJOR] == state->last_total)
        return;
    state->last_total = totals[FAULT_MINOR] + totals[FAULT_MAJOR];
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        struct fault_stream *stream = &state->streams[kind];
        uint64_t known = stream->accounted + fault_stream_unsampled(stream, thread);
        uint64_t unseen = SATURATING_SUB(totals[kind], known);
        stream->accounted += unseen;
        stream->pending += is_paused ? 0 : unseen;
        if (kind == FAULT_MINOR)
            state->counted += unseen;
    }
}

static void charge_tick(struct thread *thread, struct interrupt *interrupt)
{
    struct faults_state *state = thread->source_state[SOURCE_FAULTS];
    bool had_pending = has_pending(state);
    update_pending(thread, state, interrupt->is_paused);
    if (interrupt->is_paused)
        return;

    bool has_event = fault_stream_has_event(&state->streams[FAULT_MINOR]);
    bool could_be_fault =
        interrupt->in_kernel && (!has_event || state->streams[FAULT_MAJOR].pending ||
                                 arch_context_in_syscall(interrupt->context));
    state->ticks_since_kernel++;
    if (!has_pending(state))
        return;
    uint32_t stack = interrupt_stack(thread, interrupt);
    if (could_be_fault) {
        state->kernel_stack = state->pending_stack = stack;
        state->ticks_since_kernel = 0;
        write_pending(thread, state, stack, interrupt->flags);
    } else if (!had_pending) {
        bool is_recent = state->ticks_since_kernel <= MAX_PENDING_TICKS;
        state->pending_stack = is_recent ? state->kernel_stack : stack;
        state->pending_ticks = 0;
    } else if (++state->pending_ticks >= MAX_PENDING_TICKS) {
        write_pending(thread, state, state->pending_stack, 0);
    }
}

static void open_streams_if_due(struct thread *thread, struct faults_state *state)
{
    struct fault_stream *minor = &state->streams[FAULT_MINOR];
    bool is_due = state->counted >= FAULTS_TO_OPEN || process.settings.fault_period;
    if (is_due && !fault_stream_has_event(minor) && !minor->was_refused)
        open_minor_stream(thread);
    /* Major faults are so slow that the first one justifies an event. */
    if (fault_stream_has_event(minor) && state->streams[FAULT_MAJOR].accounted > 0)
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
        open_streams_if_due(thread, state);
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
    bool has_stack = has_pending(state) || state->ticks_since_kernel < MAX_PENDING_TICKS;
    for (enum fault_kind kind = 0; thread == self && kind < FAULT_KINDS; kind++)
        fault_stream_take_samples(&state->streams[kind], thread, NULL);
    update_pending(thread, state, is_paused);
    write_pending(self, state, has_stack ? state->pending_stack : 0, DUMP_SAMPLE_REMAINDER);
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
    .modes = DUMP_MODE_FAULTS,
    .thread_state_size = sizeof(struct faults_state),
    .start = start,
    .begin_thread = begin_thread,
    .interrupt = on_interrupt,
    .flush_thread = flush_thread,
    .end_thread = end_thread,
};
