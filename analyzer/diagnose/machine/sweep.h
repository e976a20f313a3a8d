/* Whether an access belongs to a long loop that steps far and uses little of each step. */
#ifndef PROFINJ_DIAGNOSE_MACHINE_SWEEP_H
#define PROFINJ_DIAGNOSE_MACHINE_SWEEP_H

#include "analyzer/base/id_map.h"
#include "analyzer/diagnose/machine/motion.h"

enum {
    CACHE_LINE = 64,
    MAX_USED_BYTES = 2 * CACHE_LINE,
};

/* For each loop, the most iterations that any sample had left. Starts as all zero. */
struct loop_lengths {
    struct id_map iterations;
};

void loop_lengths_observe(struct loop_lengths *lengths, struct scene *scene);
void loop_lengths_deinit(struct loop_lengths *lengths);

/* The steps are those of the source, before the compiler unrolled the loop. */
struct sweep {
    struct level level;
    struct motion motion; /* of the compiled loop */
    uint64_t stride;      /* 0 where each step takes the next row from a table of pointers */
    uint64_t used;        /* bytes of each step */
    uint64_t steps;       /* 0 if unknown */
    uint64_t lines;       /* the same, times those of the short loops inside that also step far */
    bool is_swappable;    /* a loop further out runs along memory */
};

/* Every scene must have been observed first. */
bool sweep_find(struct scene *scene, const struct loop_lengths *lengths, struct scene_ref access,
                struct sweep *sweep);

#endif
