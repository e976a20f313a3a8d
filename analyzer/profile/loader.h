/* The state of the one pass over a run, and its steps. Private to this directory's core. */
#ifndef PROFINJ_PROFILE_LOADER_H
#define PROFINJ_PROFILE_LOADER_H

#include "analyzer/base/name_ids.h"
#include "analyzer/profile/observer.h"

/* Finds 1 + the position of an entry in a series. Most stacks have one entry, and need no hash. */
struct series_index {
    uint32_t *first; /* by stack */
    size_t capacity;
    struct id_map later;
};

/* Entries that are being added up. */
struct tally {
    struct profile_series series;
    struct series_index index;
};

/* What a node has from its callers. */
struct node_marks {
    uint32_t user_leaf; /* the innermost node outside system code, or 0 */
    bool is_focused;
    bool is_ignored;
};

struct loader {
    struct observers *observers;
    bool has_filter;
    struct patterns *focus; /* or NULL */
    struct patterns *ignore;

    struct node_marks *marks; /* beside profile.nodes */
    struct id_map node_ids;
    size_t node_capacity;
    size_t mark_capacity;
    size_t thread_capacity;
    size_t region_capacity;
    size_t call_capacity;
    struct id_map call_ids;
    struct name_ids region_names;
    struct id_map region_ids;
    struct series_index indexes[METRIC_COUNT]; /* of profile.series */

    /* Of the process being replayed. */
    struct profile_process *process;
    uint32_t adding; /* the gathered metrics that it has */
    struct stacks *stacks;
    bool has_moving_code; /* what is at an address depends on the time */
    struct id_map dump_regions;
    struct tally tallies[METRIC_COUNT]; /* by the dump's own stacks, threads and regions */
};

/* filter.c. The patterns have passed filter_check; with no words, there are none. */
struct patterns *patterns_create(const struct filter_words *words);
void patterns_destroy(struct patterns *patterns);
bool patterns_match(struct patterns *patterns, const struct function *function);
bool filter_selects_process(const struct filter *filter, const struct profile_process *process);
bool filter_selects_thread(const struct filter *filter, const struct profile_thread *thread);
bool filter_names_region(const struct filter *filter, const char *name);
bool filter_is_set(const struct filter *filter);

/* observers.c. Adding one adds what it needs first, and adding it again does nothing. */
struct observers *observers_create(void);
void observers_add(struct profile *profile, const struct observer *observer);
void observers_begin(const struct observers *observers, struct profile_process *process);
struct replay *observers_replay(const struct observers *observers, struct dump *dump);
void observers_give(const struct observers *observers, const struct record *records, size_t count);
void observers_end(const struct observers *observers, struct profile_process *process);
void observers_finish(const struct observers *observers);
void observers_destroy(struct observers *observers);

/* process.c. The profile takes the dump. */
struct profile_process *process_add(struct profile *profile, struct dump *dump);
void process_open_jit(struct profile *profile, struct profile_process *process, bool has_frames);
void process_deinit(struct profile_process *process);

/* nodes.c. Each gives the node of the innermost frame that it added or found. */
uint32_t node_for(struct profile *profile, uint32_t parent, enum node_kind kind,
                  const struct location *location);
uint32_t node_for_label(struct profile *profile, uint32_t parent, const char *name);
void nodes_init(struct profile *profile);

/* What --user-code and the kind of metric leave of a stack. */
uint32_t node_trimmed(struct profile *profile, enum metric metric, uint32_t stack);

/* stacks.c: from the stacks of the process being replayed to nodes. */
void stacks_begin(struct profile *profile);
void stacks_end(struct profile *profile);
/* Announces a stack's addresses, so that they can be looked up together. */
void stacks_expect(struct profile *profile, uint32_t stack);
/* Gives 0 for a stack that has no frame to show. */
uint32_t stacks_resolve(struct profile *profile, uint32_t stack);
/* A stack that keeps the names which generated code had at that time. */
uint32_t stacks_pin(struct profile *profile, uint32_t stack, uint64_t time_ns);
/* The stack as a metric shows it, with the label that the flags call for; 0 if it is dropped. */
uint32_t stacks_show(struct profile *profile, enum metric metric, uint32_t stack, uint32_t flags);
bool stacks_ends_in_profiler(const struct profile *profile, uint32_t stack);
/* For a stack that was cut, the module of its outermost known frame; else NULL. */
const struct module *stacks_break(struct profile *profile, uint32_t stack);

/* series.c: moves the tallies of the process being replayed into the profile. */
void series_flush(struct profile *profile);
void series_index_deinit(struct series_index *index);

/* region_tree.c */
struct region_use {
    uint32_t region; /* in profile.regions */
    bool is_first_call;
};

void region_tree_init(struct profile *profile);
/* From a region's id in the process being replayed. */
struct region_use region_tree_find(const struct profile *profile, uint32_t id);

/* The warnings: about what the dumps lack, and about what the samples can bear. */
void warn_about_recording(struct profile *profile);
void warn_about_samples(struct profile *profile);

#endif
