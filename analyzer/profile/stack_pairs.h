/*
 * Weights by pair of stacks: the code that accessed a resource, and the code that owns it. For a
 * page fault, these are the stack that faulted and the stack that allocated the memory.
 */
#ifndef PROFINJ_PROFILE_STACK_PAIRS_H
#define PROFINJ_PROFILE_STACK_PAIRS_H

#include "analyzer/profile/observer.h"
#include "analyzer/profile/rows.h"

/* The NODE_STATE of an owner that was guessed. It is not a pair's `detail`. */
#define INFERRED_OWNER "[inferred]"

struct pair_weight {
    struct weight total;
    /* Parts of the total. */
    double major;    /* with DUMP_SAMPLE_MAJOR */
    double kernel;   /* with DUMP_SAMPLE_KERNEL */
    double inferred; /* whose owner was not measured */
};

void pair_weight_add(struct pair_weight *sum, const struct pair_weight *part);

struct stack_pair {
    enum node_id accessor;
    enum node_id owner; /* may be a NODE_LABEL, as "[thread stack]" */
    const char *detail; /* the owner's NODE_STATE, as "[variable table]", or NULL */
    struct pair_weight weight;
};

/* Starts as all zero. */
struct stack_pairs {
    struct stack_pair *items;
    size_t count;
    size_t capacity;
    struct id_map ids;

    /* Of the process being replayed. */
    struct pending_pair *pending;
    size_t pending_capacity;
    struct id_map pending_ids;
};

void stack_pairs_deinit(struct stack_pairs *pairs);

/* Adds a sample that has passed loader_selects. `flags` are those of its sample_context. */
void stack_pairs_add(struct stack_pairs *pairs, enum loader_stack accessor, enum loader_stack owner,
                     uint32_t flags, struct weight weight, bool is_inferred);

/*
 * Call it from an observer's `end`. It shows each stack as its metric does, and keeps a pair if
 * --focus matches either stack and --ignore matches neither.
 */
void stack_pairs_resolve(struct stack_pairs *pairs, struct loader *loader,
                         enum metric accessor_metric, enum metric owner_metric);

/*
 * One pair for each two lines or, BY_FUNCTION, functions, the heaviest first. Its nodes are the
 * stacks' leaves or, with `user_code`, their innermost frames of the user's. Free the array.
 */
struct stack_pair *stack_pairs_group(const struct stack_pairs *pairs, const struct profile *profile,
                                     enum row_key by, bool user_code, size_t *count);

#endif
