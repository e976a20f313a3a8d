/*
 * A loaded run: for each metric, weights by stack, thread and region, with names and lines, and
 * with the filters applied. observer.h tells how it is loaded. After that it is read-only.
 *
 *     for each entry of profile->series[metric]
 *         for (enum node_id n = entry->stack; n; n = profile->nodes[n].parent)
 *             profile->nodes[n].frame is the next frame, from the leaf to the root
 */
#ifndef PROFINJ_PROFILE_PROFILE_H
#define PROFINJ_PROFILE_PROFILE_H

#include "analyzer/dump/dump.h"
#include "analyzer/profile/query.h"

enum node_kind {
    NODE_CODE,
    NODE_LABEL, /* stands for no code: "[truncated]", "[skipped]", "[startup]", "[unsampled]" */
    /*
     * A leaf that says what its parent was doing, as "[waiting: poll]". Trees and exports show it;
     * tables charge its weight to profile_code_leaf().
     */
    NODE_STATE,
};

/* An index of profile.nodes. It also names a stack: the one that has this node as its leaf. */
enum node_id {
    NO_NODE
};

/*
 * A frame with all its callers, shared by all processes and metrics. An inlined frame is a node of
 * its own, and so is each address in a function: merge by frame->function for a call tree. Node 0
 * is above all roots and has no frame. A parent's index is below its child's. Filters leave some
 * nodes unused.
 */
struct profile_node {
    const struct frame *frame;       /* function, file and line: of the call, in all but a leaf */
    const struct location *location; /* its address is inside the running or calling instruction */
    enum node_id parent;
    enum node_id user_leaf; /* the innermost of it and its callers outside system code, or 0 */
    uint32_t depth;         /* 1 at a root */
    enum node_kind kind : 8;
    bool has_root_in_program; /* as on the main thread */
};

/* A sum of samples. Two entries may be equal in everything but their weight. */
struct profile_entry {
    enum node_id stack; /* never 0 */
    uint32_t thread;    /* in profile.threads, which gives the process */
    uint32_t region;    /* in profile.regions; 0 is outside all */
    uint32_t flags;     /* DUMP_SAMPLE_KERNEL, DUMP_SAMPLE_MAJOR, and sample_context_flag */
    uint64_t time_ns;   /* the start of its bucket; 0 without buckets. A sample ends at its time */
    struct weight weight;
};

struct profile_series {
    struct profile_entry *entries; /* by process, and then in the order of first appearance */
    size_t count;
    struct weight total;
};

/* Samples by how far they were unwound. No filter applies. */
struct stack_counts {
    uint64_t whole;
    uint64_t recovered; /* whole, with a frame that no unwind table gave */
    uint64_t truncated;
};

struct profile_thread {
    const struct dump_thread *facts; /* tid, times, and totals by the kernel */
    const char *name;                /* never NULL */
    uint32_t process;                /* in profile.processes */
    uint32_t creator;                /* in profile.threads; its own index if it has none */
    enum node_id creator_stack;      /* or 0 */
    bool is_main;
    bool is_selected; /* passes the filters on threads and processes */

    /* No filter applies to these. */
    uint64_t cpu_ns;       /* by the kernel where the thread's end was recorded, else as sampled */
    uint64_t sampled_ns;   /* the part of that in real samples */
    uint64_t unsampled_ns; /* the part that has no stack */
    uint64_t guessed_ns;   /* the part after its last sample, charged to a likely stack */
    uint64_t late_ns;      /* the part in samples whose signal was delivered late */
    uint64_t cpu_samples;
    uint64_t wait_ns;
};

/* One process image: one dump. */
struct profile_process {
    struct dump *dump;             /* header (pid, host, rank, settings, losses), modules, notes */
    const char *name;              /* the program's file name */
    char *command;                 /* its arguments, quoted as for a shell */
    char *title;                   /* that it gave itself, or NULL */
    char *program;                 /* the part of the title that does not vary, or else the name */
    uint32_t metrics;              /* those that it has */
    uint32_t first_thread;         /* dump.threads[i] is profile.threads[first_thread + i] */
    const struct module **modules; /* for each of dump.modules */
    struct jit *jit;
    bool is_selected;
    bool is_running;       /* known only for a process on this host */
    bool was_seen_to_exit; /* it ran no exit handler, but its parent saw a normal exit */
    int seen_exit_status;

    uint64_t start_ns; /* since the start of the run */
    uint64_t last_record_ns;
    uint64_t end_ns; /* the same, or later where it is known to have lived on, idle */
    uint64_t paused_ns;
    struct process_status status; /* the last; after a kill, brought up to date from the samples */

    /* No filter applies to these. */
    struct stack_counts stacks; /* of CPU and wall samples */
    uint64_t recorded_ns;       /* in its CPU records; the next two are parts of it */
    uint64_t startup_ns;
    uint64_t profiler_ns;
    uint64_t unrecorded_ns; /* counted by the kernel, and in no thread's records */
    uint64_t exit_ns;       /* counted by the kernel after its last record; a part of `status` */
    uint64_t escaped_ns;    /* of the unrecorded programs that it started */
    uint64_t unrecorded_faults;
    uint64_t event_faults;   /* faults that perf sampled, with their address */
    uint64_t counted_faults; /* faults that were charged to the next CPU sample */
};

/* A region with the regions around it. All processes share it. */
struct profile_region {
    char *name;
    uint32_t parent; /* below its own index; 0 at the top */
    bool is_selected;
};

/* The kernel's figures, over the selected processes. No other filter applies. */
struct profile_totals {
    uint64_t elapsed_ns; /* during which any of them was alive */
    struct usage usage;
    uint64_t peak_resident; /* of the largest process */
    size_t process_count;
    size_t thread_count;
};

/* The truncated stacks whose outermost known frame is in one module. */
struct profile_truncation {
    const struct module *module;
    uint64_t samples;
};

enum escape_cause {
    ESCAPE_NOT_LOADED, /* for none of the reasons below: it may be static or setuid */
    ESCAPE_LOST_LIBRARY,
    ESCAPE_LOST_RUN,
    ESCAPE_DESPITE_FORCE, /* one of those two, though PROFINJ_CHILDREN is force */
    ESCAPE_CHILDREN_OFF,
    ESCAPE_RUN_FULL,
};

/* Processes that ran one program without the library, for one cause. */
struct profile_escape {
    char *program;                    /* NULL if unknown */
    char *problem;                    /* what `profinj record` found in the program, or NULL */
    const struct profile_process *by; /* one that started it */
    enum escape_cause cause;
    size_t count;
    uint64_t cpu_ns;
    bool has_unknown_time; /* of some of them, nobody recorded the end */
};

struct profile_calls {
    const struct function *function;
    uint64_t count;
};

/* Something that threads waited for. */
struct profile_wait {
    const char *state; /* the name of its NODE_STATE: "[waiting: poll]" */
    char *name;        /* "poll" */
};

/* Of the calls that pass --slower-than. See slow_calls.h. */
struct profile_slow_calls {
    uint64_t count;
    uint64_t preempted_count; /* those of them that are left out */
};

struct profile {
    struct query query;
    struct symbols *symbols;
    struct warnings warnings; /* a command may add its own before it shows them */

    char *run_directory;        /* of the first dump */
    uint64_t start_realtime_ns; /* time 0 */
    uint64_t end_ns;            /* of the last record of any process */
    uint64_t horizon_ns;        /* under PROFINJ_KEEP, earlier samples have expired; else 0 */
    uint64_t bucket_ns;         /* or 0 */
    double idle_ns;             /* the part of the metric `wall` that has SAMPLE_IDLE */
    struct profile_totals totals;
    struct profile_slow_calls slow_calls;

    uint32_t recorded;  /* the metrics that some process has */
    uint32_t gathered;  /* those of them that were asked for */
    enum metric metric; /* the first required one; else the default; else the first gathered */
    struct profile_series series[METRIC_COUNT];

    struct profile_node *nodes;
    size_t node_count;
    struct profile_process *processes; /* oldest first */
    size_t process_count;
    struct profile_thread *threads; /* a process's first stands for any unknown thread */
    size_t thread_count;
    struct profile_region *regions; /* the first is "[no region]" */
    size_t region_count;
    struct profile_truncation *truncations; /* most samples first */
    size_t truncation_count;
    struct profile_escape *escapes; /* most CPU time first */
    size_t escape_count;
    struct profile_calls *calls; /* functions whose calls were counted */
    size_t call_count;
    struct profile_wait *waits;
    size_t wait_count;

    struct observers *observers; /* see profile_observer() */
};

/* Where the samples begin: at the start of the window, unless some of it has expired. */
static inline uint64_t profile_begin_ns(const struct profile *profile)
{
    uint64_t from_ns = profile->query.filter.from_ns;
    return profile->horizon_ns > from_ns ? profile->horizon_ns : from_ns;
}

void profile_destroy(struct profile *profile);

/* The process that names the run: the first that passes the filters, or else the first of all. */
const struct profile_process *profile_first_process(const struct profile *profile);

/* The node of the code that a stack was in: the leaf, or the parent of a NODE_STATE. */
enum node_id profile_code_leaf(const struct profile *profile, enum node_id stack);

/* The innermost node outside system code, or profile_code_leaf() where there is none. */
enum node_id profile_user_leaf(const struct profile *profile, enum node_id stack);

/* That of the first process, for results that combine processes. There must be one. */
static inline uint32_t profile_page_size(const struct profile *profile)
{
    return profile->processes[0].dump->page_size;
}

/* The `name` of the profile_wait that has this `state`, or NULL. `state` may be NULL. */
const char *profile_wait_name(const struct profile *profile, const char *state);

/* For each node, the weight of the stacks that end in it. The caller frees the array. */
struct weight *profile_self_weights(const struct profile *profile, enum metric metric);

/* Writes a stack's nodes into `path`, root first, and returns their number: its depth. */
size_t profile_path(const struct profile *profile, enum node_id stack, enum node_id *path);

/* The greatest depth of any node. */
size_t profile_max_depth(const struct profile *profile);

#endif
