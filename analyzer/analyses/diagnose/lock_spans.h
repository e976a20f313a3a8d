/* One process's waits, holds and CPU samples as spans of time, and which holds caused a wait. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_LOCK_SPANS_H
#define PROFINJ_ANALYSES_DIAGNOSE_LOCK_SPANS_H

#include "analyzer/dump/record.h"

/* A wait, a hold or a CPU sample. Times are since the start of the run. */
struct span {
    uint64_t key; /* the lock's address, or a CPU sample's thread */
    uint64_t end_ns;
    uint64_t ns;
    double chance; /* of being recorded */
    struct sample_context context;
    union {
        struct {
            uint32_t flags;
            enum dump_stack allocation; /* of the lock's memory, or 0 */
        };
        struct {
            uint64_t sleep_ns, io_ns;
            bool may_have_blocked;
        };
    };
};

struct spans {
    struct span *items;
    size_t count;
    size_t capacity;
};

/* A record shorter than `period_ns` was sampled. The result is valid until the next call. */
struct span *spans_add(struct spans *spans, const struct record *record, uint64_t key,
                       uint64_t end_ns, uint64_t period_ns);

/* The functions below need this order. */
void spans_sort(struct spans *spans);

/* Those with this key that end inside `span`. Returns the first index, and sets the end. */
size_t spans_ending_within(const struct spans *spans, uint64_t key, const struct span *span,
                           size_t *end);

/* `hold` is NULL if no release was seen. The shares of one wait add up to 1. */
typedef void wait_charger(void *argument, const struct span *wait, const struct span *hold,
                          double share);

/*
 * Divides a wait among the holds of its lock that overlap it, in proportion to the overlap. So a
 * queue behind one long hold is charged to that hold, and not to the waiters who pass the lock on.
 */
void spans_divide_wait(const struct spans *holds, const struct span *wait, wait_charger *charge,
                       void *argument);

#endif
