/*
 * Records which file is loaded where: at the start, and later when a stack first has a frame in it.
 */
#ifndef PROFINJ_DUMP_MODULES_H
#define PROFINJ_DUMP_MODULES_H

#include "preload/dump/writer.h"
#include "preload/sys/memory.h"

/* Set by the linker. */
extern HIDDEN const char __ehdr_start[];
extern HIDDEN const char _end[];

static inline bool modules_is_own_code(uintptr_t address)
{
    return address_range_holds((struct address_range){(uintptr_t)__ehdr_start, (uintptr_t)_end},
                               address);
}

/* The addresses of the module that holds some code; empty if none does. May be called anywhere. */
struct address_range modules_range_of(const void *code);

/* At the start of a process image, also a forked one. */
void modules_start(struct writer *writer, uintptr_t malloc_address);

/* Has `listener` called, on a work stack, for each module that modules_note() records. */
void modules_set_listener(void (*listener)(uintptr_t address, const char *name));

/* Records the module at an address, if the dump lacks it. On a work stack. */
void modules_note(struct writer *writer, uintptr_t address);

/* Records the end of each module that is gone, and forgets its code. On a work stack. */
void modules_record_unloaded(struct writer *writer);

#endif
