/* The processes of a run as a tree. The images that one pid ran in turn are one process. */
#ifndef PROFINJ_ANALYSES_MEASURE_PROCESS_TREE_H
#define PROFINJ_ANALYSES_MEASURE_PROCESS_TREE_H

#include "analyzer/profile/profile.h"

struct process_node {
    const struct profile_process *first; /* of its images */
    const struct profile_process *last;
    uint32_t parent; /* an index of process_tree.nodes below its own; 0 at a root */
    uint32_t depth;  /* 1 at a root */
    uint64_t cpu_ns;
    uint64_t total_ns; /* with its descendants */
    uint64_t faults;
    uint64_t peak_resident;
};

struct process_tree {
    struct process_node *nodes; /* oldest first; index 0 is above all roots */
    size_t count;
    uint32_t *order;         /* the other count - 1 indexes, depth first */
    uint32_t *node_of_image; /* for each of profile.processes; 0 if it is not selected */
};

/* Of the selected processes. */
void process_tree_init(struct process_tree *tree, const struct profile *profile);
void process_tree_deinit(struct process_tree *tree);

/* As a user counts them: an exec begins a new dump, but the process and its thread go on. */
struct process_counts {
    size_t processes;
    size_t threads;
};

struct process_counts process_counts(const struct profile *profile);

#endif
