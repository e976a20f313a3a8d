/*
 * Estimates how much anonymous memory a forked process still shares with its parent, so that a sum
 * over processes can count those pages once. Call on a work stack, with signals blocked.
 */
#ifndef PROFINJ_SOURCES_STATUS_INHERITED_H
#define PROFINJ_SOURCES_STATUS_INHERITED_H

#include "preload/sources/status/status.h"

/* At the start of a process image. `resident` is its RSS at the fork, or 0 if it is not forked. */
void inherited_start(uint64_t resident);

/* In bytes. `minor_faults` are those of the process so far. */
uint64_t inherited_estimate(struct resident_size resident, uint64_t minor_faults);

#endif
