/*
 * A register sample is a CPU sample that has registers, from which we compute the memory that it
 * stalled on. It also represents the CPU samples at the same place that have no registers.
 */
#ifndef PROFINJ_ANALYSES_DIAGNOSE_REGISTER_SAMPLE_H
#define PROFINJ_ANALYSES_DIAGNOSE_REGISTER_SAMPLE_H

#include "analyzer/analyses/memory/owner_finder.h"
#include "analyzer/code/cfg_cache.h"
#include "analyzer/code/stall.h"

/* The memory that one instruction accessed. */
struct target {
    struct eval_ref access;
    bool is_doubtful;     /* a division or the like may be what stalled */
    uint64_t address;     /* 0 if unknown */
    bool is_inferred;     /* the size and the site are those of a small block nearby */
    uint64_t size;        /* of the block or variable; 0 if unknown */
    enum node_id site;    /* that allocated the block */
    const char *variable; /* in a module; may be NULL */
};

struct register_sample {
    struct register_snapshot snapshot;
    struct target targets[STALL_MAX_ACCESSES]; /* likeliest first */
    size_t target_count;
    enum node_id stack; /* 0 if a filter drops it */
    enum loader_stack owner;
    /* Totals of the CPU samples that it represents, after filtering. */
    double ns;
    uint64_t samples;
};

/* `context` is that of the CPU sample. Returns false if its code cannot be read. */
bool register_sample_init(struct register_sample *sample, struct owner_finder *finder,
                          struct cfg_cache *cfg_cache, const struct sample_context *context,
                          const struct registers_record *fields);

#endif
