/*
 * Finds owners for faults that have no address: those inside system calls, and all of them where
 * perf is refused. An owner is credited with the pages of its memory that became resident, and
 * debited with the faults that it is given. At each survey, the faults since the last go to the
 * owners in credit, the most to the most. So an owner's total is measured, while which code
 * touched it is inferred from the time.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_FAULT_ATTRIBUTION_H
#define PROFINJ_ANALYSES_MEMORY_FAULT_ATTRIBUTION_H

#include "analyzer/analyses/memory/residency.h"

/* The faults of each origin, whatever their time. */
struct fault_pool {
    struct pooled_faults *items;
    size_t count;
    size_t capacity;
    struct id_map ids;
};

/* Starts as all zero, but for the first three members. */
struct fault_attribution {
    void *state;
    /* `owner` is a stack, or 0 where there is none to give. */
    void (*charge)(void *state, const struct sample_context *accessor, enum loader_stack owner,
                   struct weight weight);
    /* Offered what no account takes in its time. Returns an owner for `*faults` of them, or 0. */
    enum loader_stack (*guess)(void *state, double *faults);

    struct fault_pool recent;
    struct fault_pool unexplained;
    struct fault_account *accounts;
    size_t account_count;
    size_t account_capacity;
    struct id_map account_ids;
    uint32_t *active; /* the accounts that grew before the last survey or since */
    size_t active_count;
    size_t active_capacity;
    bool has_credit; /* false once they are known to have none */
    uint64_t faults_at_rss_snapshot;
};

void fault_attribution_credit(struct fault_attribution *attribution,
                              const struct page_growth *page_growth);

/* For faults whose owner their address told. */
void fault_attribution_debit(struct fault_attribution *attribution, enum loader_stack owner,
                             double faults);

/* Takes faults to find an owner for. Those that the query selects are kept apart from the others.
 */
void fault_attribution_add(struct fault_attribution *attribution,
                           const struct sample_context *accessor, bool is_selected,
                           struct weight weight);

/* At a survey, by which the process has taken this many faults. */
void fault_attribution_settle(struct fault_attribution *attribution, uint64_t faults);

/* Charges all that is left, and starts afresh. */
void fault_attribution_close(struct fault_attribution *attribution);

#endif
