/* Finds accesses in long loops that have a large stride and use few bytes of each step. */
#ifndef PROFINJ_CODE_STRIDED_ACCESS_H
#define PROFINJ_CODE_STRIDED_ACCESS_H

#include "analyzer/base/id_map.h"
#include "analyzer/code/iteration_delta.h"

enum {
    CACHE_LINE = 64,
    MAX_USED_BYTES = 2 * CACHE_LINE,
};

/* Gathered from all register samples. Starts as all zero. */
struct loop_facts {
    struct id_map iterations; /* of each loop: the most that any sample had left */
    struct id_map busy_calls;
};

void loop_facts_observe(struct loop_facts *facts, struct eval_context *eval);
/* Notes a call that takes much of the time. `address` is that of its last byte. */
void loop_facts_add_busy_call(struct loop_facts *facts, const struct module *module,
                              uint64_t address);
void loop_facts_deinit(struct loop_facts *facts);

/* The steps are those of the source, before the compiler unrolled the loop. */
struct strided_access {
    struct loop_level level;
    struct iteration_delta delta; /* of the compiled loop */
    uint64_t stride;       /* 0 where each step takes the next row from a table of pointers */
    uint64_t inner_stride; /* the same, or that of a short loop inside which steps further */
    uint64_t used;         /* bytes of each step */
    uint64_t steps;        /* 0 if unknown */
    uint64_t lines;        /* the same, times those of the short loops inside with a large stride */
    uint64_t at_once;      /* steps in one iteration of the compiled loop */
    uint64_t outer_step;   /* of the loop further out with a small stride, if there is one */
};

/* Call loop_facts_observe() for every sample first. */
bool strided_access_find(struct eval_context *eval, const struct loop_facts *facts,
                         struct eval_ref access, struct strided_access *strided);

#endif
