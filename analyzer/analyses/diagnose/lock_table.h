/* Contended locks by name, each with its sums by pair of waiter and holder, and by holder. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_LOCK_TABLE_H
#define PROFINJ_ANALYSES_DIAGNOSE_LOCK_TABLE_H

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/base/histogram.h"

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

/* All zeros when empty. */
struct lock_table {
    struct lock *items;
    size_t count;
    size_t capacity;
    struct id_map names, pair_ids, holder_ids;
    struct line_numbers lines;
};

/* Each of these three finds an entry or adds it, which may move the others of its kind. */
struct lock *lock_table_lock(struct lock_table *table, struct lock name);
struct lock_pair *lock_table_pair(struct lock_table *table, struct lock *lock,
                                  const struct frame *waiter, const struct frame *holder);
struct lock_holder *lock_table_holder(struct lock_table *table, struct lock *lock,
                                      const struct frame *frame);

/* The longest total first. Nothing may be added afterwards. */
void lock_table_sort(struct lock_table *table);
void lock_table_deinit(struct lock_table *table);

/* The holder on the line of `frame`, or NULL. */
const struct lock_holder *lock_find_holder(const struct lock *lock, const struct frame *frame);

#endif
