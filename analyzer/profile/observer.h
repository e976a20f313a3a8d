/*
 * How a model takes part in the one pass over a run. Each selected process is replayed in turn,
 * oldest first, and an observer sees its records in time order, unfiltered. It adds weights to
 * metrics, keeps results of its own, or both.
 *
 * An observer runs when a gathered metric names it in metric_table, when the query names it, when
 * a running observer needs it, or when it is in the list of constant observers in load.c.
 */
#ifndef PROFINJ_PROFILE_OBSERVER_H
#define PROFINJ_PROFILE_OBSERVER_H

#include "analyzer/profile/profile.h"

enum {
    OBSERVER_MAX_NEEDS = 4
};

/* Any function may be NULL. Without `create`, the state is the profile. */
struct observer {
    uint64_t kinds;       /* KIND_BIT of the records that it wants */
    bool takes_any_order; /* it only adds up: the writers need not be merged by time for it */
    /* These are created before it, and see each record and each `begin` and `end` before it. */
    const struct observer *needs[OBSERVER_MAX_NEEDS];

    void *(*create)(struct profile *profile);
    void (*begin)(void *state, struct profile_process *process); /* its dump is open */
    void (*record)(void *state, const struct record *record);
    void (*end)(void *state, struct profile_process *process); /* may still add weights */
    void (*finish)(void *state);  /* after all processes: the place for warnings */
    void (*destroy)(void *state); /* with the profile */
};

/* The state of an observer, during the pass or after it; NULL if it does not run. */
void *profile_observer(const struct profile *profile, const struct observer *observer);

/* Whether a running observer has this one in its `needs`. Known from the first `begin` on. */
bool loader_observer_is_needed(const struct profile *profile, const struct observer *observer);

/* The rest may be called from `begin` to `end`, and is about the process being replayed. */

/*
 * Charges a weight, unless the metric is not gathered or a filter rejects the origin. Stack 0
 * shows as "[unsampled]"; the flags STARTUP and PROFILER show as "[startup]" and "[profiler]".
 * Takes a few ns. Names are looked up at the end of the process, once for each stack.
 */
void loader_add(struct profile *profile, enum metric metric, const struct sample_context *context,
                struct weight weight);

/* Whether an origin passes the filters on thread, region and time. */
bool loader_selects(struct profile *profile, const struct sample_context *context);

/*
 * A stack for an origin: `stack`, which may be 0, with one more frame at its leaf, of the kind
 * NODE_LABEL or NODE_STATE. The name is copied: "[thread stack]". The same arguments give the same
 * number, which is not below dump.node_count.
 */
uint32_t loader_label(struct profile *profile, uint32_t stack, enum node_kind kind,
                      const char *name);

/*
 * An origin's stack as reports show it, as an index of profile.nodes, which holds beyond this
 * process. It is 0 where --focus or --ignore drops the stack. `metric` tells the kind of stack.
 */
uint32_t loader_node(struct profile *profile, enum metric metric, uint32_t stack);

/*
 * The same for both stacks of a pair, in place. It returns false unless --focus matches either
 * stack and --ignore matches neither.
 */
bool profile_stack_pair(struct profile *profile, uint32_t *accessor, uint32_t *owner);

/* These carry a stack over to a later process, as a number between. 0 is no stack. */
uint32_t loader_export_stack(struct profile *profile, uint32_t stack);
uint32_t loader_import_stack(struct profile *profile, uint32_t exported);

/* What was at an absolute address. */
const struct location *loader_locate(struct profile *profile, uint64_t address, uint64_t time_ns);

/*
 * Names a region of this dump, after its parent (0 for none). A name's first call has an id of its
 * own. Returns the index in profile.regions, which such ids share.
 */
uint32_t loader_define_region(struct profile *profile, uint32_t id, uint32_t parent_id,
                              const char *name, bool is_first_call);

/* Adds to a function's `calls` column. It then has a row even with no samples. */
void loader_count_calls(struct profile *profile, const struct function *function, uint64_t count);

#endif
