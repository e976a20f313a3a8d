/*
 * The allocation sites of memory/site.h, summed by source line over all processes, with the history
 * that the detectors need. The filters apply.
 */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_SITES_H
#define PROFINJ_ANALYSES_DIAGNOSE_SITES_H

#include "analyzer/analyses/diagnose/finding.h"
#include "analyzer/analyses/memory/site.h"
#include "analyzer/profile/observer.h"

extern const struct observer sites_observer;

enum {
    SITE_STEPS = 16
};

struct site_line {
    const struct frame *frame;
    enum node_id node; /* of that frame, in the stack with the most recorded blocks */
    uint64_t node_blocks;
    bool has_other_callers; /* than that of `node` */
    struct site_activity total;
    bool is_exact; /* all its blocks were recorded */
    bool is_heap;
    bool is_file;
    bool is_by_library; /* a system library chose the size, and not the line */

    /* Summed over the processes. Small blocks that live less than a time slice may be missed. */
    double peak_bytes;
    double peak_count;

    /* From the processes that ran for most of the run. Each one's life is cut into equal steps. */
    double changes[SITE_STEPS]; /* of the live bytes */
    double step_ns;
    double last_peak;  /* when the live bytes last set a record, as a fraction of that life */
    double last_fault; /* when its memory last had a page fault, likewise */

    /* Of the process being replayed. */
    double live_bytes;
    double live_count;
    double earlier_peak_bytes;
    double earlier_peak_count;
};

/* `count` of the line's blocks, with their part of its samples. */
static inline struct site_count site_line_count(const struct site_line *site, double count)
{
    return (struct site_count){count, site->is_exact,
                               (double)site->total.recorded * count / site->total.count};
}

const struct site_line *sites_list(const struct profile *profile, size_t *count);

/* The sum for a frame's line, or NULL. The frame may be NULL. */
const struct site_line *sites_find(const struct profile *profile, const struct frame *frame);

#endif
