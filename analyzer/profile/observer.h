/*
 * How an analysis takes part in loading. The loader replays each selected process once, oldest
 * first, and an observer sees its records in time order, unfiltered. It adds weights to metrics,
 * keeps results of its own, or both. The loader is freed when loading ends; an observer's state
 * lasts as long as the profile.
 *
 * An observer runs if the observer_table or the query names it, or a running observer needs it.
 */
#ifndef PROFINJ_PROFILE_OBSERVER_H
#define PROFINJ_PROFILE_OBSERVER_H

#include "analyzer/profile/profile.h"

enum {
    OBSERVER_MAX_NEEDS = 4
};

struct loader;

/* Any function may be NULL. Without `create`, the state is the loader. */
struct observer {
    uint64_t kinds;       /* KIND_BIT of the records that it wants */
    bool takes_any_order; /* it only adds up, so the threads' records need not be merged by time */
    /* These are created before it, and see each record and each `begin` and `end` before it. */
    const struct observer *needs[OBSERVER_MAX_NEEDS];

    void *(*create)(struct loader *loader);                      /* never returns NULL */
    void (*begin)(void *state, struct profile_process *process); /* its dump is open */
    void (*record)(void *state, const struct record *record);
    void (*end)(void *state, struct profile_process *process); /* may still add weights */
    void (*finish)(void *state);  /* after all processes: the place for warnings */
    void (*destroy)(void *state); /* with the profile */
};

/* The observers that the loader chooses from. The analyzer's table is in cli/observers.c. */
struct observer_table {
    const struct observer *const *always; /* ends with NULL; their warnings come in this order */
    struct {
        const struct observer *observer;             /* runs if the metric is gathered */
        bool (*is_in_dump)(const struct dump *dump); /* NULL if metric_info.modes decides alone */
    } metrics[METRIC_COUNT];
};

/* Returns NULL for unusable input, with a line in `*error`, which the caller frees. */
struct profile *profile_load(const struct query *query, const struct observer_table *table,
                             char **error);

/* The state of an observer, during loading or after it; NULL if it does not run. */
void *profile_observer(const struct profile *profile, const struct observer *observer);

/* The profile that is being built. */
struct profile *loader_profile(const struct loader *loader);

/* Of the process being replayed. */
uint32_t loader_page_size(const struct loader *loader);

/* Whether a running observer has this one in its `needs`. Known from the first `begin` on. */
bool loader_observer_is_needed(const struct loader *loader, const struct observer *observer);

/* The rest may be called from `begin` to `end`, and is about the process being replayed. */

/*
 * A stack of the dump, or one that the loader derived, as by adding a label. Its frames have no
 * names yet: symbols are looked up when the process ends, and only for stacks that have weight.
 */
enum loader_stack {
    NO_LOADER_STACK
};

static inline enum loader_stack loader_stack_of(enum dump_stack stack)
{
    return (enum loader_stack)stack;
}

/* `stack`, which may be 0, with a NODE_LABEL or NODE_STATE as its leaf. The name is copied. */
enum loader_stack loader_label(struct loader *loader, enum loader_stack stack, enum node_kind kind,
                               const char *name);

/*
 * Charges a weight to a stack, in the thread, region and time of `context`, unless the metric is
 * not gathered or a filter rejects it. Stack 0 shows as "[unsampled]"; the flags STARTUP and
 * PROFILER show as "[startup]" and "[profiler]". Takes a few ns.
 */
void loader_add_to(struct loader *loader, enum metric metric, const struct sample_context *context,
                   enum loader_stack stack, struct weight weight);

static inline void loader_add(struct loader *loader, enum metric metric,
                              const struct sample_context *context, struct weight weight)
{
    loader_add_to(loader, metric, context, loader_stack_of(context->stack), weight);
}

/* Whether a sample passes the filters on thread, region and time. */
bool loader_selects(const struct loader *loader, const struct sample_context *context);

/* Whether it passes --slower-than. Sums over time must keep those that do apart. */
bool loader_selects_call(const struct loader *loader, const struct sample_context *context);

/* A stack as the reports of this metric show it; 0 if --focus or --ignore drops it. */
enum node_id loader_node(struct loader *loader, enum metric metric, enum dump_stack stack);

/* These carry a whole, unfiltered stack over to a later process. */
enum node_id loader_export_stack(struct loader *loader, enum dump_stack stack);
enum loader_stack loader_import_stack(struct loader *loader, enum node_id node);

/* An unfiltered stack with one more frame, such as one that a tail call removed. */
enum node_id loader_node_with_callee(struct loader *loader, enum node_id caller,
                                     const struct location *callee);

/* The code that was at an absolute address at that time. */
const struct location *loader_locate(struct loader *loader, uint64_t address, uint64_t time_ns);

/*
 * Names a region of this dump. Its parent (0 for none) must be defined first. A region's first call
 * has an id of its own. Returns the index in profile.regions, which both ids share.
 */
uint32_t loader_define_region(struct loader *loader, uint32_t id, uint32_t parent_id,
                              const char *name, bool is_first_call);

/* Adds to a function's `calls` column. It then has a row even with no samples. */
void loader_count_calls(struct loader *loader, const struct function *function, uint64_t count);

#endif
