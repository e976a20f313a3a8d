/*
 * Finds the owner of an address: the stack that allocated it, or a label such as "[thread stack]".
 * Use it while a process is being replayed, from an observer that needs inheritance_observer.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_OWNER_FINDER_H
#define PROFINJ_ANALYSES_MEMORY_OWNER_FINDER_H

#include "analyzer/analyses/memory/heap.h"
#include "analyzer/base/range_map.h"
#include "analyzer/profile/stack_pairs.h"

#define UNKNOWN_OWNER "[unknown owner]"

struct owner {
    enum loader_stack stack; /* an allocation's stack, or a label */
    /* For fault_attribution.h: `stack` without a variable's name. 0 if its RSS is not measured. */
    enum loader_stack account;
    bool is_inferred;
};

struct owner_finder {
    struct loader *loader;
    struct profile *profile;
    const struct profile_process *process;
    struct heap *heap;
    struct range_map thread_stacks; /* each value is the thread that had it last */
    uint32_t *allocating; /* by stack, 1 + frames_allocating_stack(); 0 if not asked yet */

    /* Labels. */
    enum loader_stack thread_stack;
    enum loader_stack program_data;
    enum loader_stack unknown;
};

void owner_finder_init(struct owner_finder *finder, struct loader *loader,
                       const struct profile_process *process);
void owner_finder_deinit(struct owner_finder *finder);

/* Give it each DUMP_THREAD_START record. */
void owner_finder_add_thread(struct owner_finder *finder, const struct record *record);

/* The owner of an address that `accessor` touched. It is UNKNOWN_OWNER at worst. */
struct owner owner_at(struct owner_finder *finder, const struct sample_context *accessor,
                      uint64_t address);

/* If `accessor` is inside the allocator, the stack that called the allocator. Otherwise 0. */
enum dump_stack owner_allocating(struct owner_finder *finder,
                                 const struct sample_context *accessor);

#endif
