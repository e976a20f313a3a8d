/* Register samples that show a strided access or a pointer chase, grouped by loop or function. */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_SLOW_ACCESSES_H
#define PROFINJ_ANALYSES_DIAGNOSE_SLOW_ACCESSES_H

#include "analyzer/analyses/diagnose/blame.h"
#include "analyzer/analyses/diagnose/finding.h"
#include "analyzer/analyses/diagnose/register_sample.h"
#include "analyzer/code/pointer_chain.h"
#include "analyzer/code/strided_access.h"

enum {
    /* Data below this size stays in the second-level cache of a current core, or nearly. */
    LARGE_DATA = 3 << 19,
    MIN_REGISTER_SAMPLES = 6,
};

struct slow_access {
    const struct register_sample *sample;
    const struct target *target;
    const struct frame *frame; /* the user's line of the access */
    /* For a stride, its loop. For a chase, the outermost loop in its function, or NULL. */
    const struct frame *loop;
    struct strided_access strided;
    struct pointer_chain chain;
    uint64_t row; /* the row pointer that strided.delta.row loaded, or 0 */
};

struct slow_access_group {
    struct slow_access *items;
    size_t count;
    size_t capacity;
    double ns;
    double share; /* of the CPU time, once all are added */
    uint64_t samples;
};

/* Starts as all zero. */
struct slow_accesses {
    struct slow_access_group *groups;
    size_t capacity;
    struct line_numbers numbers;
};

/* Adds to the group that the source line of `key` identifies. */
void slow_accesses_add(struct slow_accesses *set, const struct frame *key,
                       const struct slow_access *slow_access);
void slow_accesses_deinit(struct slow_accesses *set);

/* A member of the largest subset, by CPU time, whose members `agree` with each other. */
const struct slow_access *group_typical(const struct slow_access_group *group,
                                        bool (*agree)(const struct slow_access *,
                                                      const struct slow_access *));

/* The group costs enough to report. Each adds a finding if the rest of the evidence holds. */
void report_stride(const struct profile *profile, const struct slow_access_group *group,
                   struct findings *findings);
void report_chase(const struct profile *profile, const struct slow_access_group *group,
                  struct findings *findings);

#endif
