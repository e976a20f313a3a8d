/* Sums of faults by toucher and owner. */
#ifndef PROFINJ_ANALYSES_MEMORY_FAULT_PAIR_SET_H
#define PROFINJ_ANALYSES_MEMORY_FAULT_PAIR_SET_H

#include "analyzer/analyses/memory/fault_owners.h"

/* Starts as all zero. */
struct fault_pair_set {
    struct fault_pair *items;
    size_t count;
    size_t capacity;
    struct id_map ids;
};

/* Adds a pair to the one that has the same two keys. A new one takes its nodes from `pair`. */
void fault_pair_set_add(struct fault_pair_set *set, uint32_t accessor_key, uint32_t owner_key,
                        const struct fault_pair *pair);
void fault_pair_set_deinit(struct fault_pair_set *set);

/* What the observer has gathered, with whole stacks for nodes. NULL if it did not run. */
const struct fault_pair_set *fault_owners_pairs(const struct profile *profile);

#endif
