/*
 * Time off the CPU. A sampler thread finds where each thread is blocked. The time that a thread
 * waits for a CPU is charged by the thread itself, to the stack of its next tick.
 */
#include "preload/sources/wall/poll.h"
#include "preload/sources/wall/sampler.h"
#include "preload/thread/backtrace.h"
#include "preload/thread/similar_threads.h"
#include "preload/thread/source.h"
#include "preload/thread/window.h"

enum {
    /* Among many threads, a long wait is looked at again when it has grown by one such part... */
    AGE_PARTS = 24,
    /* ...but no more rarely than lets each round look at this many. */
    LOOKS_PER_ROUND = 16,
    CLAIM_PAUSE_NS = 50000,
    CLAIM_ATTEMPTS = 10000,
};

enum access {
    ACCESS_CLOSED,
    ACCESS_FREE,
    ACCESS_CLAIMED,
};

struct wall_state {
    _Atomic enum access access; /* to the ledger */
    _Atomic uint64_t next_look_ns;
    _Atomic uint64_t queued_ns; /* for the thread's next tick */
    _Atomic uint32_t running_stack;
    struct wait_attribution attribution;
};

/* Their last waits. The detail is the system call. */
static struct similar_threads similar_threads;

/* The sampler's own list, which spares it a visit to the memory of each idle thread. */
static struct {
    _Atomic bool is_stale;
    uint32_t count;
    struct {
        struct thread *thread;
        uint64_t next_look_ns;
    } entries[MAX_THREADS];
} roster;

static struct wall_state *state_of(const struct thread *thread)
{
    return thread->source_state[SOURCE_WALL];
}

static bool try_claim(struct wall_state *state)
{
    enum access expected = ACCESS_FREE;
    return atomic_compare_exchange_strong(&state->access, &expected, ACCESS_CLAIMED);
}

/* Waits out one look of the sampler, but not for ever. */
static bool claim(struct wall_state *state)
{
    for (int attempt = 0; attempt < CLAIM_ATTEMPTS && state->access != ACCESS_CLOSED; attempt++) {
        if (try_claim(state))
            return true;
        SYSCALL(SYS_nanosleep, &(struct timespec){.tv_nsec = CLAIM_PAUSE_NS});
    }
    return false;
}

static void enter_look(struct thread *self, struct wall_state *state,
                       const struct thread_poll *poll)
{
    if (window_is_open(self))
        state->queued_ns += wait_attribution_enter(&state->attribution, poll, &self->writer);
    else
        wait_attribution_skip(&state->attribution, poll, &self->writer);
}

static bool is_call_of_program(const struct wait_site *site)
{
    return site->stack && site->kind == DUMP_WAIT_SYSTEM_CALL &&
           !(site->flags & DUMP_SAMPLE_PROFILER);
}

static bool look_at(struct thread *self, const struct thread *thread, uint64_t longest_gap_ns)
{
    struct wall_state *state = state_of(thread);
    struct thread_poll poll = state->attribution.last;
    if (!wall_poll(self, thread, &poll))
        return false;
    enter_look(self, state, &poll);
    uint64_t age_ns = poll.times.now_ns - state->attribution.site_since_ns;
    state->next_look_ns = poll.times.now_ns + MIN(age_ns / AGE_PARTS, longest_gap_ns);
    if (poll.is_blocked && !age_ns && is_call_of_program(&poll.site))
        similar_threads_note(&similar_threads, thread,
                             (struct likely_stack){poll.site.stack, poll.site.system_call});
    return true;
}

static void refresh_roster(void)
{
    roster.count = 0;
    for (struct thread *thread = thread_first(); thread && roster.count < MAX_THREADS;
         thread = thread->next) {
        if (state_of(thread)->access == ACCESS_CLOSED)
            continue;
        roster.entries[roster.count].thread = thread;
        roster.entries[roster.count++].next_look_ns = state_of(thread)->next_look_ns;
    }
}

static bool visit_threads(struct thread *self)
{
    if (atomic_exchange(&roster.is_stale, false))
        refresh_roster();
    uint64_t longest_gap_ns = roster.count / LOOKS_PER_ROUND * NS_PER_SECOND / process.settings.hz;
    uint64_t now_ns = clock_monotonic_ns();
    uint32_t gone = 0;
    for (uint32_t i = 0; i < roster.count && process_is_recording(); i++) {
        if (roster.entries[i].next_look_ns > now_ns)
            continue;
        const struct thread *thread = roster.entries[i].thread;
        struct wall_state *state = state_of(thread);
        if (!try_claim(state))
            continue;
        gone += !look_at(self, thread, longest_gap_ns);
        roster.entries[i].next_look_ns = state->next_look_ns;
        state->access = ACCESS_FREE;
    }
    return gone < roster.count;
}

static bool is_wanted(void)
{
    return process_has_mode(DUMP_MODE_WALL);
}

static void begin_thread(struct thread *thread)
{
    struct wall_state *state = state_of(thread);
    if (thread->origin.kind == THREAD_FIRST)
        wall_sampler_start(thread, visit_threads);
    state->attribution.last.times = (struct thread_times){
        .now_ns = clock_monotonic_ns(),
        .cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID),
        .turns = 1,
    };
    state->access = ACCESS_FREE;
    roster.is_stale = true;
}

static void start(struct thread *thread)
{
    (void)thread;
    roster.count = 0;
    roster.is_stale = false;
    if (process.is_forked)
        similar_threads_clear(&similar_threads);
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

static void take_last_look(struct thread *self, const struct thread *thread)
{
    struct wall_state *state = state_of(thread);
    struct thread_poll poll = state->attribution.last;
    poll.times.now_ns = clock_monotonic_ns();
    poll.times.cpu_ns = clock_read_ns(clock_of_thread(thread->tid, THREAD_CLOCK_EXACT));
    if (poll.times.cpu_ns != state->attribution.last.times.cpu_ns) {
        wall_poll_scheduler(thread, &poll.times);
        poll.is_blocked = false;
    }
    enter_look(self, state, &poll);
    wait_attribution_write(&state->attribution, &self->writer);
}

/* Where the thread most likely spent the waits that no look fell into. */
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
    if (!claim(state))
        return;
    take_last_look(self, thread);
    struct wait_site site = guess_site(thread);
    wait_write(&self->writer, &site, state->attribution.unplaced_ns, 0);
    state->attribution.unplaced_ns = 0;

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
    claim(state);
    state->access = ACCESS_CLOSED;
    roster.is_stale = true;
}

const struct source wall_source = {
    .is_wanted = is_wanted,
    .thread_state_size = sizeof(struct wall_state),
    .start = start,
    .begin_thread = begin_thread,
    .interrupt = interrupt,
    .flush_thread = flush_thread,
    .end_thread = end_thread,
    .finish = wall_sampler_write_cost,
};
