/*
 * Finds the owner of each page fault: the stack that allocated or mapped the page. Computes the
 * metric fault-owners. If the metric `faults` is gathered too, it also pairs each stack that
 * touched a page with the page's owner.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_FAULT_OWNERS_H
#define PROFINJ_ANALYSES_MEMORY_FAULT_OWNERS_H

#include "analyzer/profile/stack_pairs.h"

extern const struct observer fault_owners_observer;

/* stack_pairs_group of the faults, with the filters applied. */
struct stack_pair *fault_pairs(const struct profile *profile, enum row_key by, bool user_code,
                               size_t *count);

/* The share of all faults whose owner is a guess, from 0 to 1. No filter applies. */
double fault_owners_inferred_share(const struct profile *profile);

#endif
