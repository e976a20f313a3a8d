/*
 * Tracks which memory is resident. Computes the metric `untouched`, and the breakdown of peak RSS.
 *
 * A watched range is a block or mapping that the library checks with mincore: when it is allocated,
 * when it is released, and at each RSS snapshot of the whole process.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_RESIDENCY_H
#define PROFINJ_ANALYSES_MEMORY_RESIDENCY_H

#include "analyzer/analyses/memory/block.h"
#include "analyzer/profile/observer.h"

extern const struct observer residency_observer;

/* Pages of a block or mapping that became resident since it was last checked. */
struct page_growth {
    enum loader_stack stack; /* that allocated it */
    double pages;
    double span_pages; /* the part in fully resident, aligned spans that may be huge pages */
    double weight;     /* how many such blocks it stands for */
    bool may_be_older; /* they may predate the last RSS snapshot */
};

enum resident_part {
    RESIDENT_HEAP,
    RESIDENT_ALLOCATOR, /* its overhead: free memory, headers and padding */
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
    /* When the parts were measured, and the RSS then. The peak's excess is in RESIDENT_REST. */
    uint64_t seen_ns;
    uint64_t seen_bytes;
    bool has_rss_snapshot; /* if false, only the heap and the files are split from the rest */
};

/* For the selected process with the highest peak in the query's window. */
const struct resident_peak *residency_peak(const struct profile *profile);

/* Whether much memory was resident that is neither the heap's nor a file's, and more than the heap.
 */
bool residency_is_mostly_outside_heap(const struct resident_peak *peak);

/* Whether many untouched bytes are from a process that ended without a final RSS snapshot. */
bool residency_is_stale(const struct profile *profile);

#endif
