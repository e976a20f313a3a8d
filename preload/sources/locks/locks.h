/*
 * Records waits for locks, and the holds that made others wait; the analyzer matches them by time.
 * Nothing here reads or changes a lock. For hooks: all of it keeps errno.
 */
#ifndef PROFINJ_SOURCES_LOCKS_LOCKS_H
#define PROFINJ_SOURCES_LOCKS_LOCKS_H

#include "preload/thread/thread.h"

enum {
    LOCK_SLOT_BITS = 11
};

/* What a lock's waiters and holders tell each other. Locks whose addresses collide share one. */
struct lock_slot {
    _Alignas(64) _Atomic uint64_t contended_since_ns; /* when its waiters last rose from 0 */
    _Atomic uint64_t handoff_ns; /* of a futex: its last wake, or end of a wait */
    _Atomic uint64_t held_ns;    /* the sum of the holds that had waiters */
};

/* NULL without the mode. */
extern HIDDEN struct lock_slot *lock_slots;

/* By slot. Every lock and unlock reads one, so they lie together, in two pages. */
extern HIDDEN _Atomic int32_t *lock_waiters;

static ALWAYS_INLINE size_t lock_hash(const volatile void *lock)
{
    return (uintptr_t)lock * HASH_MULTIPLIER >> (64 - LOCK_SLOT_BITS);
}

static ALWAYS_INLINE bool lock_has_waiters(const volatile void *lock)
{
    /* Relaxed: a release that misses a waiter who has just come makes it wait for nothing. */
    return atomic_load_explicit(&lock_waiters[lock_hash(lock)], memory_order_relaxed) > 0;
}

struct lock_wait {
    const volatile void *lock;
    uint64_t start_ns; /* 0 if the wait is not recorded */
    uint64_t held_ns;  /* the slot's, at the start */
    uint32_t stack;
    uint32_t flags;      /* dump_lock_flag */
    uint32_t generation; /* of the stack cache, when `stack` was found */
};

struct lock_hold {
    const volatile void *lock;
    uint64_t start_ns;
    uint64_t end_ns;
};

/* Before and after a call that waits. The stack is unwound first, while the lock is another's. */
struct lock_wait lock_wait_begin(const volatile void *lock, uint32_t flags,
                                 const struct caller *caller);
void lock_wait_end(const struct lock_wait *wait, bool has_waited, const struct caller *caller);

/* The thread took a lock without a wait, ahead of its waiters. */
void lock_taken(const volatile void *lock);

/* Before and after the release of a lock that has waiters. */
struct lock_hold lock_hold_end(const volatile void *lock, bool is_futex);
void lock_hold_record(const struct lock_hold *hold, const struct caller *caller);

/*
 * glibc takes a condition variable's mutex back where no hook sees it. So a sleeper counts as a
 * waiter from the signal on, for as long as others hold the mutex.
 */
void condition_wait_begin(const void *condition, const void *mutex, const struct caller *caller);
void condition_wait_end(bool was_signalled, const struct caller *caller);
void condition_signalling(const void *condition, bool wakes_all);

enum blocking_kind {
    BLOCKING_SLEEP,
    BLOCKING_IO,
    BLOCKING_KINDS,
};

/* After a call that began at this timestamp, so that a hold can say what it was spent on. */
void lock_note_blocking_call(enum blocking_kind kind, uint64_t start);

#endif
