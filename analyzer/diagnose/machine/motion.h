/* How far a term moves from one iteration of a loop to the next, and how long the loop runs. */
#ifndef PROFINJ_DIAGNOSE_MACHINE_MOTION_H
#define PROFINJ_DIAGNOSE_MACHINE_MOTION_H

#include "analyzer/diagnose/machine/scene.h"

/* A loop around a sample, in its own frame or in a caller's. */
struct level {
    uint32_t frame;
    uint32_t loop;
};

/* The innermost loop around an operation, and the next one out. False where there is none. */
bool level_first(const struct scene *scene, struct scene_ref operation, struct level *level);
bool level_next(const struct scene *scene, struct level *level);

struct motion {
    int64_t bytes;
    bool is_known;
    bool is_variable; /* by an amount that the code holds in a register or in memory */
    /* Where a pointer is loaded from a table, as in m[i][j]: its load. The table moves by `bytes`.
     */
    struct scene_ref row;
};

static inline bool motion_is_still(struct motion motion)
{
    return motion.is_known && motion.bytes == 0;
}

/* `term` is in the level's frame or in one that it calls. */
struct motion motion_of(struct scene *scene, struct level level, struct scene_ref term);

/* How many more iterations the loop's conditions allow; false where none counts them. */
bool level_iterations_left(struct scene *scene, struct level level, uint64_t *count);

#endif
