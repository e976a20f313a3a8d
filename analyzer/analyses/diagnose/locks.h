/*
 * Contended locks, and the metrics lock-wait and lock-holders. A wait is divided among the holds
 * of its lock that overlap it, in proportion to the overlap. So a queue behind one long hold is
 * charged to that hold, and not to the waiters who pass the lock on afterwards.
 */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_LOCKS_H
#define PROFINJ_ANALYSES_DIAGNOSE_LOCKS_H

#include "analyzer/base/histogram.h"
#include "analyzer/profile/observer.h"

extern const struct observer locks_observer;

struct lock_waits {
    struct weight ns;
    double count;
    uint64_t max_ns;
    struct histogram lengths;
};

/* `holder` is NULL if no release was seen, as when another process held the lock. */
struct lock_pair {
    const struct frame *waiter;
    const struct frame *holder;
    struct lock_waits waits;
};

/* A line that releases a lock. Only the part of a hold in which some thread waited is measured. */
struct lock_holder {
    const struct frame *frame;
    double caused_ns; /* of waiting */
    struct histogram lengths;
    double held_ns;
    /* Parts of held_ns. In the rest, the holder was waiting for a CPU. */
    double cpu_ns;
    double sleep_ns;
    double io_ns;
    double unknown_ns; /* it may have been blocked in some other call */
};

enum lock_naming {
    LOCK_BY_VARIABLE,
    LOCK_BY_ALLOCATION,
    LOCK_BY_WAITER, /* its memory was not recorded, so `site` is the first line that waited */
};

/* All locks with one name, in any process. */
struct lock {
    enum lock_naming naming;
    const char *variable;
    uint64_t offset; /* in the variable */
    const struct frame *site;
    struct lock_waits waits;
    double waiters_lifetime_ns; /* of the threads that waited for it */
    struct lock_pair *pairs;    /* the longest total first */
    size_t pair_count;
    size_t pair_capacity;
    struct lock_holder *holders; /* most waiting caused first */
    size_t holder_count;
    size_t holder_capacity;
};

/* The longest total first. The profile owns them. */
const struct lock *profile_locks(const struct profile *profile, size_t *count);

/* The holder on the line of `frame`, or NULL. */
const struct lock_holder *lock_find_holder(const struct lock *lock, const struct frame *frame);

#endif
