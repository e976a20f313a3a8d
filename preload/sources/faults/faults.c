/*
 * A perf event samples the page faults of user code, with their addresses. getrusage counts all of
 * a thread's faults; those that no event saw are charged as witness.h describes.
 *
 * The first perf_event_open on a machine can take tens of ms. So by default a thread opens its
 * events only once it faults often, or has just been given much memory.
 */
#include "preload/sources/faults/faults.h"

#include "preload/sources/faults/stream.h"
#include "preload/sources/faults/witness.h"
#include "preload/sys/usage.h"
#include "preload/thread/window.h"

enum {
    FAULTS_TO_OPEN = 256,
    BYTES_TO_OPEN = 1 << 20,
    /* Once any thread has an event, this many new threads open theirs as they start. */
    EAGER_THREADS = 64,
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
    struct witnesses witnesses;
};

static _Atomic bool process_has_event;
static _Atomic unsigned eager_threads;

static void start(struct thread *thread)
{
    (void)thread;
    process_has_event = false;
    eager_threads = 0;
    witnesses_start();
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

static void write_counted(struct thread *self, struct fault_stream *stream, struct witness witness,
                          uint32_t flags)
{
    uint64_t context = atomic_exchange(&self->writer.context, witness.context);
    fault_stream_write(stream, self, witness.stack, stream->pending, flags | DUMP_SAMPLE_COUNTED,
                       0);
    self->writer.context = context;
    stream->pending = 0;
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
    stream->pending = window_is_open(thread) ? stream->pending + earlier : 0;
    write_counted(thread, stream, witnesses_guess(&state->witnesses, thread),
                  DUMP_SAMPLE_REMAINDER);
    /* It may be user code, whose faults the event sees from now on. */
    state->witnesses.last.stack = 0;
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

static void write_pending(struct thread *self, struct faults_state *state, struct witness witness,
                          uint32_t flags)
{
    for (enum fault_kind kind = 0; kind < FAULT_KINDS; kind++) {
        struct fault_stream *stream = &state->streams[kind];
        uint32_t where = fault_stream_has_event(stream) ? DUMP_SAMPLE_KERNEL : 0;
        write_counted(self, stream, witness, flags | where);
    }
}

static uint64_t pending_count(const struct faults_state *state)
{
    return state->streams[FAULT_MINOR].pending + state->streams[FAULT_MAJOR].pending;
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
    uint64_t earlier = pending_count(state);
    update_pending(thread, state, interrupt->is_paused);
    witnesses_age(&state->witnesses, pending_count(state) > earlier);
    if (interrupt->is_paused || !pending_count(state))
        return;

    /* An event sees the faults of user code, so those that are left were in system calls. */
    const struct fault_stream *major = &state->streams[FAULT_MAJOR];
    bool only_in_calls = fault_stream_has_event(&state->streams[FAULT_MINOR]) &&
                         (!major->pending || fault_stream_has_event(major));
    enum witness_outcome outcome =
        witnesses_examine(&state->witnesses, thread, interrupt, only_in_calls);
    if (outcome == WITNESS_FOUND)
        write_pending(thread, state, state->witnesses.last, interrupt->flags);
    else if (outcome == WITNESS_MISSED)
        write_pending(thread, state, witnesses_guess(&state->witnesses, thread),
                      DUMP_SAMPLE_REMAINDER);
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
    for (enum fault_kind kind = 0; thread == self && kind < FAULT_KINDS; kind++)
        fault_stream_take_samples(&state->streams[kind], thread, NULL);
    update_pending(thread, state, is_paused);
    struct fault_stream *minor = &state->streams[FAULT_MINOR];
    witnesses_offer(thread, minor->event_stack);
    struct witness guess = witnesses_guess(&state->witnesses, thread);
    /* A similar thread's stack may be user code, which cannot have taken what an event missed. */
    if (fault_stream_has_event(minor) && !state->witnesses.last.stack)
        guess = (struct witness){0, thread->writer.context};
    write_pending(self, state, guess, DUMP_SAMPLE_REMAINDER);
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
