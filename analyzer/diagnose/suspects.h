/* Probes that show the same fault, gathered by the loop or function that they are in. */
#ifndef PROFINJ_DIAGNOSE_SUSPECTS_H
#define PROFINJ_DIAGNOSE_SUSPECTS_H

#include "analyzer/diagnose/blame.h"
#include "analyzer/diagnose/finding.h"
#include "analyzer/diagnose/machine/chain.h"
#include "analyzer/diagnose/machine/sweep.h"
#include "analyzer/diagnose/probe.h"

enum {
    /* Data below this size stays in the second-level cache of a current core, or nearly. */
    LARGE_DATA = 3 << 19,
    MIN_PROBES = 6,
};

struct suspect {
    const struct probe *probe;
    const struct target *target;
    const struct frame *frame; /* the user's line of the access */
    const struct frame
        *loop; /* a sweep's loop; of a chase, the outermost in its function, if any */
    struct sweep sweep;
    struct chain chain;
    uint64_t row; /* the pointer that sweep.motion.row loaded, or 0 */
};

struct suspect_group {
    struct suspect *items;
    size_t count;
    size_t capacity;
    double ns;
    double share; /* of the CPU time, once all are added */
    uint64_t samples;
};

/* Starts as all zero. */
struct suspects {
    struct suspect_group *groups;
    size_t capacity;
    struct line_numbers numbers;
};

/* To the group of the line of `key`. */
void suspects_add(struct suspects *suspects, const struct frame *key,
                  const struct suspect *suspect);
void suspects_deinit(struct suspects *suspects);

/* One of the suspects that, by `agree`, have the most time between them. */
const struct suspect *group_typical(const struct suspect_group *group,
                                    bool (*agree)(const struct suspect *, const struct suspect *));

/* Ends a sentence with where a target's memory came from: " allocated at a.c:9". */
void finding_say_origin(const struct profile *profile, const struct target *target,
                        struct finding *finding);

/* Each adds its finding if the group, which costs enough, bears it out. */
void report_stride(const struct profile *profile, const struct suspect_group *group,
                   struct findings *findings);
void report_chase(const struct profile *profile, const struct suspect_group *group,
                  struct findings *findings);

#endif
