/* Reads machine code for the pattern tests of arch.h. May be used in a signal handler. */
#ifndef PROFINJ_UNWIND_RULES_CODE_H
#define PROFINJ_UNWIND_RULES_CODE_H

#include "preload/sys/memory_reader.h"

/* Returns whether the bytes before the address could be read too. */
static inline bool code_read(struct memory_reader *reader, uintptr_t address,
                             struct code_window *code)
{
    *code = (struct code_window){.address = address};
    uintptr_t start = address - ARCH_CODE_BEFORE;
    if (memory_reader_copy(reader, start, sizeof(code->bytes), code->bytes))
        return true;
    /* A mapping may begin within the window. */
    size_t gap = -start % MIN_PAGE_BYTES;
    if (gap <= ARCH_CODE_BEFORE)
        memory_reader_copy(reader, start + gap, sizeof(code->bytes) - gap, code->bytes + gap);
    return false;
}

#endif
