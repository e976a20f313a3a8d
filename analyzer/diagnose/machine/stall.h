/*
 * What a sample was waiting for. An interrupt is taken when the oldest unfinished instruction
 * retires, so the sample shows an address shortly after the slow access.
 */
#ifndef PROFINJ_DIAGNOSE_MACHINE_STALL_H
#define PROFINJ_DIAGNOSE_MACHINE_STALL_H

#include "analyzer/diagnose/machine/scene.h"

enum {
    STALL_MAX_ACCESSES = 4
};

/* The operations that access data around the sample, likeliest first. Returns their number. */
size_t stall_accesses(struct scene *scene, struct scene_ref accesses[STALL_MAX_ACCESSES]);

#endif
