/* For each line that allocates or maps memory, how its blocks lived. The filters apply. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_SITES_H
#define PROFINJ_ANALYSES_DIAGNOSE_SITES_H

#include "analyzer/profile/observer.h"

extern const struct observer sites_observer;

enum {
    SITE_STEPS = 16
};

/* Counts and bytes are estimates from the recorded blocks. */
struct site {
    const struct frame *frame;
    enum node_id node; /* of that frame, in the stack with the most recorded blocks */
    uint64_t node_blocks;
    uint64_t recorded;
    double count;
    double bytes;
    double resized; /* of `count`, by realloc or mremap */
    double freed;
    double lifetime_ns; /* summed over those */
    uint64_t largest;
    bool is_exact; /* all its blocks were recorded */
    bool is_heap;
    bool is_file;
    bool is_by_library; /* a system library chose the size, and not the line */

    /* Summed over the processes. Small blocks that lived for only a moment may be missed. */
    double peak_bytes;
    double peak_count;

    /* Of the processes that ran for most of the run, over equal steps of their lives. */
    double changes[SITE_STEPS]; /* of the live bytes */
    double step_ns;
    double last_peak;  /* when the live bytes last reached a new height, from 0 to 1 */
    double last_fault; /* when a page of it was last touched for the first time */

    /* Of the process being replayed. */
    double live_bytes;
    double live_count;
    double earlier_peak_bytes;
    double earlier_peak_count;
};

const struct site *sites_list(const struct profile *profile, size_t *count);

/* The site on a frame's line, or NULL. The frame may be NULL. */
const struct site *sites_find(const struct profile *profile, const struct frame *frame);

#endif
