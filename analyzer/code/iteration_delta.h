/* How much a term changes from one iteration of a loop to the next, and how long the loop runs. */
#ifndef PROFINJ_CODE_ITERATION_DELTA_H
#define PROFINJ_CODE_ITERATION_DELTA_H

#include "analyzer/code/eval_context.h"

/* A loop around a sample, in its own frame or in a caller's. */
struct loop_level {
    uint32_t frame;
    uint32_t loop;
};

/* The innermost loop around an operation, and the next one out. False where there is none. */
bool level_first(const struct eval_context *eval, struct eval_ref operation,
                 struct loop_level *level);
bool level_next(const struct eval_context *eval, struct loop_level *level);

struct iteration_delta {
    int64_t bytes;
    bool is_known;
    bool is_variable; /* by an amount that the code holds in a register or in memory */
    /* For m[i][j] with a table of row pointers: the load of the row. `bytes` is the step in m. */
    struct eval_ref row;
};

static inline bool iteration_delta_is_zero(struct iteration_delta delta)
{
    return delta.is_known && delta.bytes == 0;
}

/* `term` is in the level's frame or in one that it calls. */
struct iteration_delta iteration_delta_of(struct eval_context *eval, struct loop_level level,
                                          struct eval_ref term);

/* How many more iterations the loop's conditions allow; false where none counts them. */
bool level_iterations_left(struct eval_context *eval, struct loop_level level, uint64_t *count);

#endif
