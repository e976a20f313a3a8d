/* Judges contended locks, and the signs of them in a run that did not record locks. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_CONTENTION_H
#define PROFINJ_ANALYSES_DIAGNOSE_CONTENTION_H

#include "analyzer/analyses/diagnose/library_call.h"
#include "analyzer/analyses/diagnose/locks.h"

enum holder_activity {
    HOLDER_COMPUTING,
    HOLDER_SLEEPING,
    HOLDER_IN_IO,
    HOLDER_BLOCKED, /* in some other call, such as that of another lock */
    HOLDER_PREEMPTED,
};

/* What the holder mostly did while others waited. */
enum holder_activity holder_activity(const struct lock_holder *holder);

/* Whether a call waits for a lock or wakes a waiter. */
bool call_is_for_lock(struct library_call call);

/* The share of the metric `wall` or `cpu` that threads spent in the kernel in such calls. */
double lock_call_share(const struct profile *profile, enum metric metric);

#endif
