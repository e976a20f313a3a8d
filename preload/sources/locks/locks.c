#include "preload/sources/locks/locks.h"

#include <sys/mman.h>
#include <sys/resource.h>

#include "preload/thread/backtrace.h"
#include "preload/thread/source.h"
#include "preload/thread/window.h"

enum {
    SLOT_COUNT = 1 << LOCK_SLOT_BITS,
    TAKEN_LOCKS = 4,
    RECENT_CALLS = 8,
    /* Together these hold a thread to about 3,000 records a second, of waits and of holds. */
    PERIOD_STEP_NS = 4000,
    PERIOD_HALF_LIFE_NS = 16000000,
    /* From this length on, a hold or a wait is worth a system call. */
    LONG_NS = 100000,
    /* In condition_slot.counts. */
    ONE_SLEEPER = 1,
    ONE_WOKEN = 1 << 16,
};

/* A span of `period_ns` or more is always recorded, and a shorter one in proportion. */
struct span_sampler {
    uint64_t period_ns;
    uint64_t halved_ns;
};

struct condition_slot {
    _Alignas(64) const void *_Atomic condition;
    const void *_Atomic mutex;
    _Atomic uint32_t counts;     /* the sleepers, and those of them that were signalled */
    _Atomic uint64_t signal_ns;  /* of the latest signal that woke a sleeper */
    _Atomic uint64_t signal_sum; /* the mutex's lock_slot.held_ns at that time */
};

struct lock_state {
    struct span_sampler waits, holds;
    /* Where the thread is counted. Cancellation or a longjmp can leave a wait without its end. */
    struct lock_slot *waiting;
    struct condition_slot *sleeping;
    uint64_t sleeping_since_ns;
    long voluntary_switches; /* after its last long wait or hold */
    struct taken_lock {
        const volatile void *lock;
        uint64_t ns;
    } taken[TAKEN_LOCKS];
    uint32_t call_count;
    struct recent_call {
        uint64_t start, end; /* timestamps, which cost a server far less than the vDSO */
        enum blocking_kind kind;
    } calls[RECENT_CALLS];
};

struct lock_slot *lock_slots;
_Atomic int32_t *lock_waiters;
static struct condition_slot *condition_slots;

static struct lock_state *current_state(void)
{
    struct thread *thread = thread_current;
    return thread && process_is_recording() ? thread->source_state[SOURCE_LOCKS] : NULL;
}

/* Relaxed: only the waiters and `counts` must be exact, and the other fields order nothing. */
static uint64_t peek(const _Atomic uint64_t *field)
{
    return atomic_load_explicit(field, memory_order_relaxed);
}

static void poke(_Atomic uint64_t *field, uint64_t value)
{
    atomic_store_explicit(field, value, memory_order_relaxed);
}

/* Enters the profiler if the span is sampled, and gives the period that decided it. */
static struct thread *sample(struct span_sampler *sampler, uint64_t length_ns, uint64_t now_ns,
                             uint64_t *period_ns)
{
    struct thread *thread = thread_enter();
    if (!thread)
        return NULL;
    uint64_t halvings = SATURATING_SUB(now_ns, sampler->halved_ns) / PERIOD_HALF_LIFE_NS;
    if (halvings)
        *sampler = (struct span_sampler){sampler->period_ns >> MIN(halvings, 63), now_ns};
    *period_ns = sampler->period_ns;
    if ((unsigned __int128)thread_random(thread) * *period_ns >> 64 >= length_ns ||
        !window_is_open(thread)) {
        thread_leave(thread);
        return NULL;
    }
    sampler->period_ns += PERIOD_STEP_NS;
    return thread;
}

/* Whether the thread has blocked since the last call. */
static bool has_blocked(struct lock_state *state)
{
    struct rusage usage = {0};
    SYSCALL(SYS_getrusage, RUSAGE_THREAD, &usage);
    bool has_changed = usage.ru_nvcsw != state->voluntary_switches;
    state->voluntary_switches = usage.ru_nvcsw;
    return has_changed;
}

static _Atomic int32_t *waiters_of(const struct lock_slot *slot)
{
    return &lock_waiters[slot - lock_slots];
}

static void add_waiters(struct lock_slot *slot, int32_t count, uint64_t now_ns)
{
    if (atomic_load(waiters_of(slot)) <= 0)
        poke(&slot->contended_since_ns, now_ns);
    atomic_fetch_add(waiters_of(slot), count);
}

static void stop_waiting(struct lock_state *state)
{
    struct lock_slot *slot = state->waiting;
    state->waiting = NULL;
    if (slot)
        atomic_fetch_sub(waiters_of(slot), 1);
}

static void note_taken(struct lock_state *state, const volatile void *lock, uint64_t now_ns)
{
    state->taken[lock_hash(lock) % TAKEN_LOCKS] = (struct taken_lock){lock, now_ns};
}

/* `caller` is NULL if the wait has its stack already. */
static void record_wait(struct lock_state *state, const struct lock_wait *wait, uint64_t end_ns,
                        const struct caller *caller)
{
    uint64_t period_ns, length_ns = SATURATING_SUB(end_ns, wait->start_ns);
    struct thread *thread = sample(&state->waits, length_ns, end_ns, &period_ns);
    if (!thread)
        return;
    bool saw_release = peek(&lock_slots[lock_hash(wait->lock)].held_ns) != wait->held_ns;
    WRITE_RECORD(&thread->writer, DUMP_LOCK_WAIT,
                 .stack = caller ? stack_of_caller(thread, caller) : wait->stack, .ns = length_ns,
                 .lock = (uintptr_t)wait->lock, .period_ns = period_ns,
                 .end_ns = SATURATING_SUB(end_ns, clock_origin.monotonic_ns),
                 .flags = wait->flags | (saw_release ? DUMP_LOCK_SAW_RELEASE : 0));
    if (length_ns >= LONG_NS)
        has_blocked(state);
    thread_leave(thread);
}

struct lock_wait lock_wait_begin(const volatile void *lock, uint32_t flags,
                                 const struct caller *caller)
{
    struct thread *thread = thread_enter();
    if (!thread) {
        if (!thread_current && process_is_recording())
            dump_count_loss(DUMP_LOSS_LOCK_WAITS);
        return (struct lock_wait){0};
    }
    struct lock_state *state = thread->source_state[SOURCE_LOCKS];
    struct lock_slot *slot = &lock_slots[lock_hash(lock)];
    struct lock_wait wait = {lock, clock_monotonic_ns(), peek(&slot->held_ns), .flags = flags};
    stop_waiting(state);
    add_waiters(slot, 1, wait.start_ns);
    state->waiting = slot;
    wait.generation = stack_cache.generation;
    wait.stack = stack_of_caller(thread, caller);
    thread_leave(thread);
    return wait;
}

void lock_wait_end(const struct lock_wait *wait, bool has_waited, const struct caller *caller)
{
    struct lock_state *state = wait->start_ns ? current_state() : NULL;
    if (!state)
        return;
    uint64_t now_ns = clock_monotonic_ns();
    stop_waiting(state);
    if (!has_waited)
        return;
    note_taken(state, wait->lock, now_ns);
    if (wait->flags & DUMP_LOCK_FUTEX)
        poke(&lock_slots[lock_hash(wait->lock)].handoff_ns, now_ns);
    /* Under PROFINJ_KEEP, the stack's frames may have expired during a long wait. */
    record_wait(state, wait, now_ns, wait->generation == stack_cache.generation ? NULL : caller);
}

void lock_taken(const volatile void *lock)
{
    struct lock_state *state = current_state();
    if (state)
        note_taken(state, lock, clock_monotonic_ns());
}

struct lock_hold lock_hold_end(const volatile void *lock, bool is_futex)
{
    struct lock_state *state = current_state();
    struct lock_slot *slot = &lock_slots[lock_hash(lock)];
    struct lock_hold hold = {lock, peek(&slot->contended_since_ns), clock_monotonic_ns()};
    const struct taken_lock *taken = state ? &state->taken[lock_hash(lock) % TAKEN_LOCKS] : NULL;
    if (taken && taken->lock == lock)
        hold.start_ns = MAX(hold.start_ns, taken->ns);
    if (is_futex) {
        /* No hook sees a thread take such a lock, unless it had to wait. */
        uint64_t handoff_ns = atomic_exchange(&slot->handoff_ns, hold.end_ns);
        hold.start_ns = MAX(hold.start_ns, handoff_ns);
    }
    hold.start_ns = MIN(hold.start_ns, hold.end_ns - 1);
    poke(&slot->held_ns, peek(&slot->held_ns) + hold.end_ns - hold.start_ns);
    return hold;
}

/* Fills `ns`, which is 0. If the hold had more calls than are remembered, the last stand for all.
 */
static void time_in_calls(const struct lock_state *state, const struct lock_hold *hold,
                          uint64_t ns[BLOCKING_KINDS])
{
    unsigned __int128 ns_per_unit = clock_ns_per_unit();
    uint64_t oldest_ns = hold->end_ns;
    for (const struct recent_call *call = state->calls; call < state->calls + RECENT_CALLS;
         call++) {
        uint64_t start_ns = clock_origin.monotonic_ns + (uint64_t)(call->start * ns_per_unit >> 32);
        uint64_t end_ns = clock_origin.monotonic_ns + (uint64_t)(call->end * ns_per_unit >> 32);
        start_ns = MAX(start_ns, hold->start_ns);
        oldest_ns = MIN(oldest_ns, start_ns);
        ns[call->kind] += SATURATING_SUB(MIN(end_ns, hold->end_ns), start_ns);
    }
    for (size_t kind = 0; kind < BLOCKING_KINDS; kind++)
        ns[kind] = (unsigned __int128)ns[kind] * (hold->end_ns - hold->start_ns) /
                   MAX(hold->end_ns - oldest_ns, 1);
}

void lock_hold_record(const struct lock_hold *hold, const struct caller *caller)
{
    struct lock_state *state = current_state();
    uint64_t period_ns, length_ns = hold->end_ns - hold->start_ns;
    struct thread *thread =
        state ? sample(&state->holds, length_ns, hold->end_ns, &period_ns) : NULL;
    if (!thread)
        return;
    uint64_t blocked_ns[BLOCKING_KINDS] = {0};
    time_in_calls(state, hold, blocked_ns);
    WRITE_RECORD(&thread->writer, DUMP_LOCK_HOLD, .stack = stack_of_caller(thread, caller),
                 .ns = length_ns, .lock = (uintptr_t)hold->lock, .period_ns = period_ns,
                 .end_ns = SATURATING_SUB(hold->end_ns, clock_origin.monotonic_ns),
                 .sleep_ns = blocked_ns[BLOCKING_SLEEP], .io_ns = blocked_ns[BLOCKING_IO],
                 .may_have_blocked = length_ns >= LONG_NS && has_blocked(state));
    thread_leave(thread);
}

void lock_note_blocking_call(enum blocking_kind kind, uint64_t start)
{
    struct lock_state *state = current_state();
    if (state)
        state->calls[state->call_count++ % RECENT_CALLS] =
            (struct recent_call){start, clock_timestamp(false), kind};
}

/* Returns whether the thread had been made a waiter of the mutex. */
static bool stop_sleeping(struct lock_state *state, bool was_signalled)
{
    struct condition_slot *slot = state->sleeping;
    state->sleeping = NULL;
    if (!slot)
        return false;
    const void *mutex = slot->mutex;
    uint32_t counts = slot->counts;
    bool is_woken;
    do {
        if (counts == 0)
            return false;
        is_woken =
            counts >= ONE_WOKEN && (was_signalled || counts / ONE_WOKEN == counts % ONE_WOKEN);
    } while (!atomic_compare_exchange_weak(&slot->counts, &counts,
                                           counts - ONE_SLEEPER - (is_woken ? ONE_WOKEN : 0)));
    if (is_woken)
        atomic_fetch_sub(&lock_waiters[lock_hash(mutex)], 1);
    return is_woken;
}

void condition_wait_begin(const void *condition, const void *mutex, const struct caller *caller)
{
    if (lock_has_waiters(mutex)) {
        struct lock_hold hold = lock_hold_end(mutex, false);
        lock_hold_record(&hold, caller);
    }
    struct lock_state *state = current_state();
    if (!state)
        return;
    stop_sleeping(state, false);
    struct condition_slot *slot = &condition_slots[lock_hash(condition)];
    uint32_t unused = 0;
    if (atomic_compare_exchange_strong(&slot->counts, &unused, ONE_SLEEPER)) {
        slot->mutex = mutex;
        slot->condition = condition;
    } else if (slot->condition == condition) {
        slot->counts += ONE_SLEEPER;
    } else {
        return;
    }
    state->sleeping = slot;
    state->sleeping_since_ns = clock_monotonic_ns();
}

void condition_wait_end(bool was_signalled, const struct caller *caller)
{
    struct lock_state *state = current_state();
    const struct condition_slot *slot = state ? state->sleeping : NULL;
    if (!slot)
        return;
    struct lock_wait wait = {slot->mutex, peek(&slot->signal_ns),
                             .held_ns = peek(&slot->signal_sum)};
    uint64_t now_ns = clock_monotonic_ns();
    note_taken(state, wait.lock, now_ns);
    if (!stop_sleeping(state, was_signalled) || wait.start_ns < state->sleeping_since_ns)
        return;
    uint64_t held_ns = peek(&lock_slots[lock_hash(wait.lock)].held_ns) - wait.held_ns;
    record_wait(state, &wait, wait.start_ns + MIN(held_ns, now_ns - wait.start_ns), caller);
}

void condition_signalling(const void *condition, bool wakes_all)
{
    struct condition_slot *slot = &condition_slots[lock_hash(condition)];
    uint32_t counts = slot->counts, woken;
    do {
        uint32_t asleep = counts % ONE_WOKEN - counts / ONE_WOKEN;
        woken = wakes_all ? asleep : MIN(asleep, 1);
        if (woken == 0 || slot->condition != condition)
            return;
    } while (!atomic_compare_exchange_weak(&slot->counts, &counts, counts + woken * ONE_WOKEN));
    struct lock_slot *mutex = &lock_slots[lock_hash(slot->mutex)];
    uint64_t now_ns = clock_monotonic_ns();
    poke(&slot->signal_ns, now_ns);
    poke(&slot->signal_sum, peek(&mutex->held_ns));
    add_waiters(mutex, (int32_t)woken, now_ns);
}

static void start(struct thread *thread)
{
    (void)thread;
    size_t size =
        SLOT_COUNT * (sizeof(*lock_slots) + sizeof(*condition_slots) + sizeof(*lock_waiters));
    /* A forked child has none of its parent's waiters. */
    if (lock_slots) {
        SYSCALL(SYS_madvise, lock_slots, size, MADV_DONTNEED);
    } else if ((lock_slots = memory_map(size))) {
        condition_slots = (struct condition_slot *)(lock_slots + SLOT_COUNT);
        lock_waiters = (_Atomic int32_t *)(condition_slots + SLOT_COUNT);
    }
}

static void end_thread(struct thread *thread)
{
    stop_waiting(thread->source_state[SOURCE_LOCKS]);
    stop_sleeping(thread->source_state[SOURCE_LOCKS], false);
}

const struct source locks_source = {
    .modes = DUMP_MODE_LOCKS,
    .thread_state_size = sizeof(struct lock_state),
    .start = start,
    .end_thread = end_thread,
};
