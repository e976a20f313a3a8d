/*
 * Records which programs the process starts, and what the kernel counted for the children that it
 * reaps. With that, the analyzer finds the CPU time that no dump holds. All of these keep errno.
 */
#ifndef PROFINJ_RUNTIME_CHILDREN_H
#define PROFINJ_RUNTIME_CHILDREN_H

#include "preload/dump/writer.h"

/* At the start and at the end of a process image. */
void children_begin(struct writer *writer);
void children_finish(struct writer *writer);

/*
 * The process `pid` runs `program` with these variables. `pid` is 0 if it is unknown. Either
 * pointer may be NULL or invalid. May be called in a hook, also in a child of vfork.
 */
void children_note_program(uint32_t pid, const char *program, char *const variables[]);

/* A child was just reaped. `pid` is 0 if it is unknown, and `status` NULL. For hooks. */
void children_note_reaped(uint32_t pid, const int *status);

#endif
