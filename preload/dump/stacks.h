/*
 * Turns stacks into ids, and writes each distinct one to the dump about once. The caller has
 * entered `thread`. A result of 0 means that there is no stack.
 */
#ifndef PROFINJ_DUMP_STACKS_H
#define PROFINJ_DUMP_STACKS_H

#include "preload/thread/thread.h"

/* At the start of a process image, also a forked one. */
bool stacks_start(void);

/* The stack of a hook's caller. Runs on the program's stack, and needs little of it. */
uint32_t stack_of_caller(struct thread *thread, const struct caller *caller);

/* The same. One stack may get several ids in a run, but it has one hash. */
uint32_t stack_of_caller_with_hash(struct thread *thread, const struct caller *caller,
                                   uint64_t *hash);

/* Walks with the thread's unwinder, on its work stack. May add DUMP_SAMPLE_RECOVERED to `flags`. */
uint32_t stack_of_registers(struct thread *thread, const struct unwind_registers *registers,
                            uint32_t *flags);

/* Forgets the frames in code that has been unloaded. */
void stacks_forget(struct address_range code);

#endif
