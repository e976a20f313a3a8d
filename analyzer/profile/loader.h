/* The state that builds a profile, and its steps. Private: observers use observer.h. */
#ifndef PROFINJ_PROFILE_LOADER_H
#define PROFINJ_PROFILE_LOADER_H

#include "analyzer/base/name_ids.h"
#include "analyzer/code/cfg_cache.h"
#include "analyzer/dump/paths.h"
#include "analyzer/profile/lineage.h"
#include "analyzer/profile/observer.h"
#include "analyzer/profile/slow_calls.h"

/* Finds 1 + the position of an entry in a series. Most stacks have one entry, and need no hash. */
struct series_index {
    size_t entry_capacity; /* of the series */
    uint32_t *first;       /* by stack */
    size_t first_capacity;
    struct id_map later;
};

/* The sums of one process, by the dump's own threads and regions. */
struct pending_series {
    struct profile_series series; /* its entries have no node yet... */
    enum loader_stack *stacks;    /* ...but one of these each */
    size_t stack_capacity;
    struct series_index index;
};

/* What holds for a node or for one of its callers. */
struct node_matches {
    bool is_focused;
    bool is_ignored;
    bool has_script_frame;
    bool is_in_mpi_wait;
};

struct loader {
    struct profile *profile;
    const struct observer_table *table;
    bool has_filter;
    struct patterns *focus; /* or NULL */
    struct patterns *ignore;
    double bytes;      /* of all dumps */
    double bytes_done; /* of those before the current one */
    struct lineage lineage;

    /* For adding to the profile's arrays. */
    struct node_matches *matches; /* by node */
    size_t match_capacity;
    size_t node_capacity;
    size_t thread_capacity;
    size_t region_capacity;
    size_t call_capacity;
    size_t wait_capacity;
    struct id_map node_ids;
    struct id_map call_ids;
    struct id_map wait_ids;
    struct name_ids region_names;
    struct id_map region_ids;
    struct id_map barrier_nodes; /* from a leaf to its label, or to itself if it does not wait */
    struct cfg_cache cfg_cache;
    struct series_index indexes[METRIC_COUNT];

    /* Of the process being replayed. */
    struct profile_process *process;
    uint32_t metrics; /* the gathered ones that it has */
    struct stack_table *stacks;
    bool has_timed_jit_code; /* the function at an address depends on the time */
    struct id_map dump_regions;
    struct slow_calls slow_calls;
    bool is_parallel; /* it is a rank, or has an OpenMP runtime */
    struct pending_series pending[METRIC_COUNT];
};

/* filter.c. The words must have passed filter_check. No words give NULL. */
struct patterns *patterns_create(const struct filter_words *words);
void patterns_destroy(struct patterns *patterns);
bool patterns_match(struct patterns *patterns, const struct function *function);
bool filter_selects_process(const struct filter *filter, const struct profile_process *process);
bool filter_selects_thread(const struct filter *filter, const struct profile_thread *thread);
bool filter_names_region(const struct filter *filter, const char *name);

/* observers.c. Adding one adds what it needs first, and adding it again does nothing. */
struct observers *observers_create(void);
void observers_add(struct loader *loader, const struct observer *observer);
/* Runs `begin`, `record` and `end` for loader.process. */
void observers_replay(struct loader *loader);
void observers_finish(const struct observers *observers);
void observers_destroy(struct observers *observers);

/* process.c. The profile takes over the dump. */
struct profile_process *process_add(struct loader *loader, struct dump *dump);
void process_open_jit(struct profile *profile, struct profile_process *process, bool has_frames);

/* title.c. Sets `title` and `program`. */
void process_name_program(struct profile_process *process);

/* window.c. Sets the filter's times and profile.horizon_ns. Returns NULL, or an error to free. */
char *window_resolve(struct profile *profile, struct dump_files *files);
/* The latest time at which a process of the run is known to have been alive. */
uint64_t window_run_end_ns(const struct profile *profile, const struct dump_files *files);

/* The latest time at which a dump's process is known to have been alive without a record; or 0. */
uint64_t process_alive_until_ns(const struct dump *dump, const struct dump_files *files);

/* reconcile.c. After the last process: adds the CPU time that no dump holds. */
void reconcile_run(struct loader *loader, const struct dump_files *files);

/* idle_waits.c. After the last process: sets SAMPLE_IDLE and profile.idle_ns. */
void idle_waits_mark(struct profile *profile);

/* nodes.c */
void nodes_init(struct loader *loader);
/* These find or add a node for each frame at a location, and return the innermost. */
enum node_id node_for(struct loader *loader, enum node_id parent, enum node_kind kind,
                      const struct location *location);
enum node_id node_for_label(struct loader *loader, enum node_id parent, const char *name);
/* The stack with a label below its code, if that waits at a barrier; see barriers.h. */
enum node_id node_with_barrier(struct loader *loader, enum node_id stack);
/* Drops the leaf frames that --user-code or an allocation metric leaves out. */
enum node_id node_trimmed(struct loader *loader, enum metric metric, enum node_id stack);

/* script_frames.c: like node_for, but returns another node for a frame that --frames leaves out. */
enum node_id node_for_frame(struct loader *loader, enum node_id parent, enum node_kind kind,
                            const struct location *location);

/* loader_stacks.c: from the stacks of the process being replayed to nodes. */
void stacks_begin(struct loader *loader);
void stacks_end(struct loader *loader);
/* Queues a stack's addresses, so that their symbols are looked up in one batch. */
void stacks_prefetch(struct loader *loader, enum loader_stack stack);
/* A stack that keeps the names which its JIT frames had at that time. */
enum loader_stack stacks_at_time(struct loader *loader, enum loader_stack stack, uint64_t time_ns);
/* Never 0: it adds the label that the sample's flags call for. No filter applies. */
enum node_id stacks_labelled_node(struct loader *loader, enum metric metric,
                                  enum loader_stack stack, uint32_t flags);
/* The same with the filters applied; 0 if they drop the stack. */
enum node_id stacks_filtered_node(struct loader *loader, enum metric metric,
                                  enum loader_stack stack, uint32_t flags);
bool stacks_ends_in_profiler(const struct loader *loader, enum loader_stack stack);
/* The module of a truncated stack's outermost known frame; NULL for a whole stack. */
const struct module *stacks_truncated_in(struct loader *loader, enum dump_stack stack);

/* series.c. Flushing moves the pending series into the profile. */
void series_flush(struct loader *loader);
/* Adds a measured amount under a label of its own, after the process has been replayed. */
void series_add_label(struct loader *loader, struct profile_process *process, enum metric metric,
                      const struct sample_context *context, const char *label, uint64_t amount);
void series_index_deinit(struct series_index *index);

/* region_tree.c */
struct region_use {
    uint32_t region; /* in profile.regions */
    bool is_first_call;
};

void region_tree_init(struct loader *loader);
/* From a region's id in the process being replayed. */
struct region_use region_tree_find(const struct loader *loader, uint32_t id);

#endif
