/*
 * Charges faults to owners, and finds owners for the faults that have no address: those inside
 * system calls, and all of them if perf events are refused.
 *
 * Each owner has an account. It is credited with the pages of the owner's memory that became
 * resident, and debited with the faults that the owner is charged. At each RSS snapshot, the faults
 * since the previous one are matched to accounts with credit: the stack with the most faults to the
 * account with the most credit. What is left goes to fault_hints.h, or else waits until exit.
 *
 * So an owner's total is measured, but which code touched its memory is inferred from the timing.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_FAULT_ATTRIBUTION_H
#define PROFINJ_ANALYSES_MEMORY_FAULT_ATTRIBUTION_H

#include "analyzer/analyses/memory/fault_hints.h"
#include "analyzer/analyses/memory/residency.h"
#include "analyzer/profile/stack_pairs.h"

/* Faults, summed by stack, thread, region and flags. */
struct fault_pool {
    struct pooled_faults *items;
    size_t count;
    size_t capacity;
    struct id_map ids;
};

/* Starts as all zero, except for `loader`. */
struct fault_attribution {
    struct loader *loader;
    struct stack_pairs pairs;
    double inferred; /* faults whose owner is a guess, unfiltered */

    /* Of the process being replayed. */
    struct fault_hints hints;
    struct fault_pool recent;
    struct fault_pool unexplained;
    struct fault_account *accounts;
    size_t account_count;
    size_t account_capacity;
    struct id_map account_ids;
    uint32_t *active; /* the accounts credited in this or the previous snapshot interval */
    size_t active_count;
    size_t active_capacity;
    bool has_credit;     /* false once the active accounts are known to have none */
    bool has_new_record; /* of the program's faults, since the last RSS snapshot */
    uint64_t faults_at_rss_snapshot;
};

/* Adds faults to the metric fault-owners and to the pairs, if they pass the filters. */
void fault_attribution_charge(struct fault_attribution *attribution,
                              const struct sample_context *context, enum loader_stack accessor,
                              enum loader_stack owner, struct weight weight, bool is_inferred);

void fault_attribution_credit(struct fault_attribution *attribution,
                              const struct page_growth *growth);

/* For faults whose owner is known from their address. */
void fault_attribution_debit(struct fault_attribution *attribution, enum loader_stack owner,
                             double faults);

/* Queues faults that have no address. */
void fault_attribution_add(struct fault_attribution *attribution,
                           const struct sample_context *accessor, struct weight weight);

/* Call it at each RSS snapshot, with the process's fault count so far. */
void fault_attribution_settle(struct fault_attribution *attribution, uint64_t faults);

/* Call it when a process ends. Faults that match no account are charged to `unknown`. */
void fault_attribution_close(struct fault_attribution *attribution, enum loader_stack unknown);

#endif
