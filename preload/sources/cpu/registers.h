/*
 * Records the registers of some CPU samples, from which the analyzer works out which memory the
 * code was waiting for. Runs in the signal handler.
 */
#ifndef PROFINJ_SOURCES_CPU_REGISTERS_H
#define PROFINJ_SOURCES_CPU_REGISTERS_H

#include "preload/thread/thread.h"

/* Call right after writing a DUMP_CPU record: a DUMP_REGISTERS record belongs to the one before. */
void registers_sample(struct thread *thread, const ucontext_t *context);

/* A forked child has its own dump, and so its own budget. */
void registers_after_fork(void);

#endif
