/*
 * Likely owners for the faults between two surveys that no watched range explains: the sites whose
 * small blocks grew in that time, and then mapped files, if more file pages became resident.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_FAULT_HINTS_H
#define PROFINJ_ANALYSES_MEMORY_FAULT_HINTS_H

#include "analyzer/analyses/memory/heap.h"

struct hinted_pages {
    double count;  /* that no fault has been given for */
    double gained; /* since the last survey */
    bool is_listed;
};

/* Starts as all zero. */
struct fault_hints {
    struct hinted_pages *pages; /* by stack */
    size_t page_capacity;
    enum dump_stack *changed; /* the stacks whose pages are listed */
    size_t changed_count;
    size_t changed_capacity;

    struct hinted_pages files;
    uint64_t mapped_file_bytes;
    enum dump_stack file_stack; /* that mapped the last */
    bool has_several_file_stacks;
};

/* Leaves it as at the start. */
void fault_hints_deinit(struct fault_hints *hints);

/* Call it from an observer's `create`. The hints must not move afterwards. */
void fault_hints_listen(struct fault_hints *hints, struct heap *heap);

/* For faults that a stack was given without asking here. */
void fault_hints_debit(struct fault_hints *hints, enum dump_stack stack, double faults);

void fault_hints_add_file_pages(struct fault_hints *hints, double pages);

/* Returns a stack, and cuts `*faults` down to how many it takes; or returns 0. */
enum loader_stack fault_hints_take(struct fault_hints *hints, struct loader *loader,
                                   double *faults);

/* After a survey: forgets what grew before the one before, whose faults have all come by now. */
void fault_hints_age(struct fault_hints *hints);

#endif
