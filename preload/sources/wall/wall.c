/*
 * Off-CPU time. A sampler thread polls each thread to find where it is blocked. Time on the run
 * queue is written by the thread itself, with the stack of its next tick.
 */
#include "preload/sources/wall/poll.h"
#include "preload/sources/wall/sampler.h"
#include "preload/thread/backtrace.h"
#include "preload/thread/similar_threads.h"
#include "preload/thread/source.h"
#include "preload/thread/window.h"

enum {
    /* With many threads, a long wait is polled again when it has grown by 1/24... */
    AGE_DIVISOR = 24,
    /* ...or sooner, so that a round still polls about this many threads. */
    POLLS_PER_ROUND = 16,
    LOCK_PAUSE_NS = 50000,
    LOCK_ATTEMPTS = 10000,
};

enum access {
    ACCESS_CLOSED,
    ACCESS_FREE,
    ACCESS_LOCKED,
};

struct wall_state {
    _Atomic enum access access; /* locks `attribution` */
    _Atomic uint64_t next_poll_ns;
    _Atomic uint64_t queued_ns; /* for the thread's next tick */
    _Atomic uint32_t running_stack;
    struct wait_attribution attribution;
};

/* The last wait of each group of threads. `detail` is the system call. */
static struct similar_threads similar_threads;

/* The sampler's own list, so that it need not touch the memory of idle threads. */
static _Alignas(64) struct {
    _Atomic bool is_stale;
    uint32_t count;
    struct {
        struct thread *thread;
        uint64_t next_poll_ns;
    } entries[MAX_THREADS];
} poll_list;

static struct wall_state *state_of(const struct thread *thread)
{
    return thread->source_state[SOURCE_WALL];
}

static bool try_lock(struct wall_state *state)
{
    enum access expected = ACCESS_FREE;
    return atomic_compare_exchange_strong(&state->access, &expected, ACCESS_LOCKED);
}

/* Waits for the sampler to finish a poll, with a time limit. */
static bool lock_with_timeout(struct wall_state *state)
{
    for (int attempt = 0; attempt < LOCK_ATTEMPTS && state->access != ACCESS_CLOSED; attempt++) {
        if (try_lock(state))
            return true;
        SYSCALL(SYS_nanosleep, &(struct timespec){.tv_nsec = LOCK_PAUSE_NS});
    }
    return false;
}

static void attribute_poll(struct thread *self, struct wall_state *state,
                           const struct thread_poll *poll)
{
    if (window_is_open(self))
        state->queued_ns += wait_attribution_add(&state->attribution, poll, &self->writer);
    else
        wait_attribution_skip(&state->attribution, poll, &self->writer);
}

static bool is_call_of_program(const struct wait_site *site)
{
    return site->stack && site->kind == DUMP_WAIT_SYSTEM_CALL &&
           !(site->flags & DUMP_SAMPLE_PROFILER);
}

static bool poll_thread(struct thread *self, const struct thread *thread, uint64_t longest_gap_ns)
{
    struct wall_state *state = state_of(thread);
    struct thread_poll poll = state->attribution.last;
    if (!wall_poll(self, thread, &poll))
        return false;
    attribute_poll(self, state, &poll);
    uint64_t age_ns = poll.times.now_ns - state->attribution.site_since_ns;
    state->next_poll_ns = poll.times.now_ns + MIN(age_ns / AGE_DIVISOR, longest_gap_ns);
    if (poll.is_blocked && !age_ns && is_call_of_program(&poll.site))
        similar_threads_note(&similar_threads, thread,
                             (struct likely_stack){poll.site.stack, poll.site.system_call});
    return true;
}

static void refresh_poll_list(void)
{
    poll_list.count = 0;
    for (struct thread *thread = thread_first(); thread && poll_list.count < MAX_THREADS;
         thread = thread->next) {
        if (state_of(thread)->access == ACCESS_CLOSED)
            continue;
        poll_list.entries[poll_list.count].thread = thread;
        poll_list.entries[poll_list.count++].next_poll_ns = state_of(thread)->next_poll_ns;
    }
}

static bool visit_threads(struct thread *self)
{
    if (atomic_exchange(&poll_list.is_stale, false))
        refresh_poll_list();
    uint64_t longest_gap_ns =
        poll_list.count / POLLS_PER_ROUND * NS_PER_SECOND / process.settings.hz;
    uint64_t now_ns = clock_monotonic_ns();
    uint32_t gone = 0;
    for (uint32_t i = 0; i < poll_list.count && process_is_recording(); i++) {
        if (poll_list.entries[i].next_poll_ns > now_ns)
            continue;
        const struct thread *thread = poll_list.entries[i].thread;
        struct wall_state *state = state_of(thread);
        if (!try_lock(state))
            continue;
        gone += !poll_thread(self, thread, longest_gap_ns);
        poll_list.entries[i].next_poll_ns = state->next_poll_ns;
        state->access = ACCESS_FREE;
    }
    return gone < poll_list.count;
}

static void begin_thread(struct thread *thread)
{
    struct wall_state *state = state_of(thread);
    wall_poll_identify(thread);
    if (thread->origin.kind == THREAD_FIRST)
        wall_sampler_start(thread, visit_threads);
    state->attribution.last.times = (struct thread_times){
        .now_ns = clock_monotonic_ns(),
        .cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
        .timeslices = 1,
    };
    state->access = ACCESS_FREE;
    poll_list.is_stale = true;
}

static void start(struct thread *thread)
{
    (void)thread;
    poll_list.count = 0;
    poll_list.is_stale = false;
    if (process.is_forked)
        similar_threads = (struct similar_threads){0};
}

static void interrupt(struct thread *thread, struct interrupt *interrupt)
{
    struct wall_state *state = state_of(thread);
    if (!interrupt->is_tick || interrupt->in_profiler || interrupt->is_paused ||
        !interrupt_may_walk(thread, interrupt))
        return;
    state->running_stack = interrupt_stack(thread, interrupt);
    struct wait_site site = {
        .context = thread->writer.context,
        .stack = state->running_stack,
        .flags = interrupt->flags,
        .kind = DUMP_WAIT_RUNNABLE,
    };
    wait_write(&thread->writer, &site, atomic_exchange(&state->queued_ns, 0), 0);
}

static void poll_last_time(struct thread *self, const struct thread *thread)
{
    struct wall_state *state = state_of(thread);
    struct thread_poll poll = state->attribution.last;
    poll.times.now_ns = clock_monotonic_ns();
    poll.times.cpu_ns = clock_read_ns(clock_of_thread(thread->tid, THREAD_CLOCK_EXACT));
    if (poll.times.cpu_ns != state->attribution.last.times.cpu_ns) {
        wall_poll_scheduler(thread, &poll.times);
        poll.is_blocked = false;
    }
    attribute_poll(self, state, &poll);
    wait_attribution_write(&state->attribution, &self->writer);
}

/* Where the thread most likely spent the waits that no poll saw. */
static struct wait_site guess_site(const struct thread *thread)
{
    const struct wait_attribution *attribution = &state_of(thread)->attribution;
    struct wait_site site = attribution->brief_site;
    if (!site.stack && is_call_of_program(&attribution->site))
        site = attribution->site;
    if (!site.stack) {
        struct likely_stack seen = similar_threads_find(&similar_threads, thread);
        site.kind = DUMP_WAIT_SYSTEM_CALL;
        site.stack = seen.stack;
        site.system_call = seen.detail;
    }
    if (!site.stack)
        site.kind = DUMP_WAIT_UNKNOWN;
    site.context = thread->writer.context;
    site.flags |= DUMP_SAMPLE_REMAINDER;
    return site;
}

static void flush_thread(struct thread *self, struct thread *thread)
{
    struct wall_state *state = state_of(thread);
    if (!lock_with_timeout(state))
        return;
    poll_last_time(self, thread);
    struct wait_site site = guess_site(thread);
    wait_write(&self->writer, &site, state->attribution.unattributed_ns, 0);
    state->attribution.unattributed_ns = 0;

    site.kind = DUMP_WAIT_RUNNABLE;
    site.system_call = 0;
    if (state->running_stack)
        site.stack = state->running_stack;
    wait_write(&self->writer, &site, atomic_exchange(&state->queued_ns, 0), 0);
    state->access = ACCESS_FREE;
}

static void end_thread(struct thread *thread)
{
    struct wall_state *state = state_of(thread);
    lock_with_timeout(state);
    state->access = ACCESS_CLOSED;
    poll_list.is_stale = true;
}

const struct source wall_source = {
    .modes = DUMP_MODE_WALL,
    .thread_state_size = sizeof(struct wall_state),
    .start = start,
    .begin_thread = begin_thread,
    .interrupt = interrupt,
    .flush_thread = flush_thread,
    .end_thread = end_thread,
    .finish = wall_sampler_write_cost,
};
