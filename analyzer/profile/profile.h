/*
 * A run, read: for each metric, weights by stack, thread and region, with names and lines, and
 * with the filters applied. This is all that a command sees. It is read-only once loaded.
 *
 *     for each entry of profile->series[metric]
 *         for (uint32_t n = entry->stack; n; n = profile->nodes[n].parent)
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

/* The name of the NODE_STATE of a wait, around a system call's name or a few words. */
#define WAIT_PREFIX "[waiting: "
#define WAIT_LABEL WAIT_PREFIX "%s]"

/*
 * A frame with all its callers, shared by all processes and metrics. An inlined frame is a node of
 * its own, and so is each address in a function: merge by frame->function for a call tree. Node 0
 * is above all roots and has no frame. A parent's index is below its child's. Filters leave some
 * nodes unused.
 */
struct profile_node {
    const struct frame *frame; /* function, file and line: of the call, in all but a leaf */
    const struct location
        *location; /* module and address: inside the running or calling instruction */
    uint32_t parent;
    uint32_t depth; /* 1 at a root */
    enum node_kind kind;
};

/* Several entries may agree in all but their weight. */
struct profile_entry {
    uint32_t stack;   /* its leaf in profile.nodes; never 0 */
    uint32_t thread;  /* in profile.threads, which gives the process */
    uint32_t region;  /* in profile.regions; 0 is outside all */
    uint32_t flags;   /* DUMP_SAMPLE_KERNEL, DUMP_SAMPLE_MAJOR, and sample_context_flag */
    uint64_t time_ns; /* the start of its bucket; 0 without buckets. A sample ends at its time */
    struct weight weight;
};

struct profile_series {
    struct profile_entry *entries; /* by process, and then in the order of first appearance */
    size_t count;
    size_t capacity;
    struct weight total;
};

/* How the stacks of some samples came out. No filter applies. */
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
    uint32_t creator_stack;          /* in profile.nodes, or 0 */
    bool is_main;
    bool is_selected; /* passes the filters on threads and processes */

    /* No filter applies to these. */
    uint64_t cpu_ns;       /* by the kernel where the thread's end was recorded, else as sampled */
    uint64_t sampled_ns;   /* the part of that in real samples */
    uint64_t unsampled_ns; /* the part that no stack could be given for */
    uint64_t guessed_ns;   /* the part after its last sample, charged to a likely stack */
    uint64_t late_ns;      /* the part in samples whose signal was held up */
    uint64_t cpu_samples;
    uint64_t wait_ns;
};

/* One process image: one dump. */
struct profile_process {
    struct dump *dump;             /* header (pid, host, rank, settings, losses), modules, notes */
    const char *name;              /* the program's file name */
    char *command;                 /* its arguments, quoted as for a shell */
    uint32_t metrics;              /* those that it has */
    uint32_t first_thread;         /* dump.threads[i] is profile.threads[first_thread + i] */
    const struct module **modules; /* for each of dump.modules */
    struct jit *jit;
    bool is_selected;
    bool is_running; /* as far as can be told from here */

    uint64_t start_ns; /* since the start of the run */
    uint64_t end_ns;   /* of its last record */
    uint64_t paused_ns;
    struct process_status status; /* the last; after a kill, brought up to date from the samples */

    /* No filter applies to these. */
    struct stack_counts stacks; /* of CPU and wall samples */
    uint64_t recorded_ns;       /* in its CPU records; the next two are parts of it */
    uint64_t startup_ns;
    uint64_t profiler_ns;
    uint64_t unrecorded_ns; /* by the kernel, and in no thread's records */
    uint64_t unrecorded_faults;
    uint64_t event_faults;   /* faults that perf sampled, with their address */
    uint64_t counted_faults; /* faults that were charged to the next CPU sample */
};

/* A region, inside the same regions, in however many processes. */
struct profile_region {
    char *name;
    uint32_t parent; /* below its own index; 0 at the top */
    bool is_selected;
};

/* Over the selected processes, by the kernel. No other filter applies. */
struct profile_totals {
    uint64_t elapsed_ns; /* during which any of them was alive */
    struct usage usage;
    uint64_t peak_resident; /* of the largest process */
    size_t process_count;
    size_t thread_count;
};

/* Where stacks broke off: the samples whose outermost known frame is in a module. */
struct profile_truncation {
    const struct module *module;
    uint64_t samples;
};

struct profile_calls {
    const struct function *function;
    uint64_t count;
};

struct loader;

struct profile {
    struct query query;
    struct symbols *symbols;
    struct warnings warnings; /* a command may add its own before it shows them */

    char *run_directory;        /* of the first dump */
    uint64_t start_realtime_ns; /* time 0 */
    uint64_t end_ns;            /* of the last record of any process */
    uint64_t bucket_ns;         /* or 0 */
    struct profile_totals totals;

    uint32_t recorded;  /* the metrics that some process has */
    uint32_t gathered;  /* those of them that were asked for */
    enum metric metric; /* the first required one; else the default; else the first gathered */
    struct profile_series series[METRIC_COUNT];

    struct profile_node *nodes;
    size_t node_count;
    struct profile_process *processes; /* oldest first */
    size_t process_count;
    struct profile_thread *threads; /* each process begins with one of tid 0, for the unknown */
    size_t thread_count;
    struct profile_region *regions; /* the first is "[no region]" */
    size_t region_count;
    struct profile_truncation *truncations; /* most samples first */
    size_t truncation_count;
    struct profile_calls *calls; /* functions whose calls were counted */
    size_t call_count;

    struct loader *loader; /* private */
};

/* Returns NULL for unusable input, with a line in `*error`, which the caller frees. */
struct profile *profile_load(const struct query *query, char **error);
void profile_destroy(struct profile *profile);

/* The process that names the run: the first that passes the filters, or else the first of all. */
const struct profile_process *profile_first_process(const struct profile *profile);

/* The node of the code that a stack was in: the leaf, or the parent of a NODE_STATE. */
uint32_t profile_code_leaf(const struct profile *profile, uint32_t stack);

/* The innermost node outside system code, or profile_code_leaf() where there is none. */
uint32_t profile_user_leaf(const struct profile *profile, uint32_t stack);

/* For each node, the weight of the stacks that end in it. The caller frees the array. */
struct weight *profile_self_weights(const struct profile *profile, enum metric metric);

/* Writes a stack's nodes into `path`, root first, and returns their number: its depth. */
size_t profile_path(const struct profile *profile, uint32_t stack, uint32_t *path);

/* The greatest depth of any node. */
size_t profile_max_depth(const struct profile *profile);

#endif
