/*
 * What a sample was waiting for. An interrupt is taken when the oldest unfinished instruction
 * retires, so the sample shows an address shortly after the slow access.
 */
#ifndef PROFINJ_CODE_STALL_H
#define PROFINJ_CODE_STALL_H

#include "analyzer/code/eval_context.h"

enum {
    STALL_MAX_ACCESSES = 4
};

struct stall {
    struct eval_ref access;
    /* A slow operation, such as a division, lies between. It may itself be the cause. */
    bool is_doubtful;
};

/* The operations that access data around the sample, likeliest first. Returns their number. */
size_t stall_accesses(struct eval_context *eval, struct stall stalls[STALL_MAX_ACCESSES]);

#endif
