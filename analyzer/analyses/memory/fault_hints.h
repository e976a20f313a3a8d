/*
 * Guesses the owners of faults that no watched range explains. The candidates are the stacks whose
 * small blocks grew between the same two RSS snapshots, and then mapped files, if more file pages
 * became resident.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_FAULT_HINTS_H
#define PROFINJ_ANALYSES_MEMORY_FAULT_HINTS_H

#include "analyzer/analyses/memory/heap.h"

struct hinted_pages {
    double count;  /* not yet matched to a fault */
    double gained; /* since the last RSS snapshot */
    bool is_listed;
};

/* Starts as all zero. */
struct fault_hints {
    struct loader *loader;      /* set by fault_hints_subscribe() */
    struct hinted_pages *pages; /* by stack */
    size_t page_capacity;
    enum dump_stack *changed; /* the stacks whose pages are listed */
    size_t changed_count;
    size_t changed_capacity;

    struct hinted_pages files;
    uint64_t mapped_file_bytes;
    enum dump_stack file_stack; /* the latest stack that mapped a file */
    bool has_several_file_stacks;
};

/* Leaves the hints empty and usable. */
void fault_hints_deinit(struct fault_hints *hints);

/* Call it from an observer's `create`. The hints must not move afterwards. */
void fault_hints_subscribe(struct fault_hints *hints, struct loader *loader);

/* For faults that were charged to a stack without fault_hints_take(). */
void fault_hints_debit(struct fault_hints *hints, enum dump_stack stack, double faults);

void fault_hints_add_file_pages(struct fault_hints *hints, double pages);

/* Returns an owner, and reduces `*faults` to the number that it accounts for. 0 if none. */
enum loader_stack fault_hints_take(struct fault_hints *hints, double *faults);

/*
 * Call it after an RSS snapshot that came after a new fault record. Forgets growth from before the
 * previous call, since all its faults have been seen by now.
 */
void fault_hints_age(struct fault_hints *hints);

#endif
