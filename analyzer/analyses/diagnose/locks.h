/* Finds the contended locks of a run, and the metrics lock-wait and lock-holders. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_LOCKS_H
#define PROFINJ_ANALYSES_DIAGNOSE_LOCKS_H

#include "analyzer/analyses/diagnose/lock_table.h"
#include "analyzer/profile/observer.h"

extern const struct observer locks_observer;

/* The longest total first. The profile owns them. */
const struct lock *profile_locks(const struct profile *profile, size_t *count);

#endif
