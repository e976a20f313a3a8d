/*
 * Which of the program's memory is resident, from the ranges that the library watched. It gives
 * the metric `untouched`, and what the resident size was made of at its peak.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_RESIDENCY_H
#define PROFINJ_ANALYSES_MEMORY_RESIDENCY_H

#include "analyzer/analyses/memory/block.h"
#include "analyzer/profile/observer.h"

extern const struct observer residency_observer;

struct residency;

/* Pages of a block or mapping that have become resident since the last look. */
struct page_growth {
    enum loader_stack stack; /* that allocated it */
    double pages;
    double span_pages; /* those of them that may have come as huge pages */
    double weight;     /* how many such blocks it stands for */
    bool is_overdue;   /* they may have come before the last survey */
};

struct growth_listener {
    void *state;
    void (*grown)(void *state, const struct page_growth *page_growth);
};

/* Call it from an observer's `create`. There can be one listener. */
void residency_listen(struct residency *residency, struct growth_listener listener);

enum resident_part {
    RESIDENT_HEAP,
    RESIDENT_ALLOCATOR, /* holds it beside the blocks: free memory, headers and padding */
    RESIDENT_MAPPINGS,
    RESIDENT_FILES,
    RESIDENT_STACKS,
    RESIDENT_DATA,
    RESIDENT_REST,
    RESIDENT_PART_COUNT,
};

struct resident_peak {
    const struct profile_process *process; /* NULL if no resident size is known */
    uint64_t bytes;                        /* the sum of the parts */
    uint64_t parts[RESIDENT_PART_COUNT];
    /* Of the moment that the parts are from. What came on top of that is in RESIDENT_REST. */
    uint64_t seen_ns;
    uint64_t seen_bytes;
    bool has_rss_snapshot; /* or else only the heap and the files were told from the rest */
};

/* Of the selected process whose peak within the query's window was the highest. */
const struct resident_peak *residency_peak(const struct profile *profile);

#endif
