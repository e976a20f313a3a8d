/*
 * The whole numbers that the code around a sample reads from memory: a stride that was spilled, a
 * matrix's width, a list's next pointer. May be called in a signal handler.
 */
#ifndef PROFINJ_SOURCES_CPU_OPERANDS_H
#define PROFINJ_SOURCES_CPU_OPERANDS_H

#include <stddef.h>

#include "preload/arch/arch.h"
#include "preload/common/format.h"

/* Those nearest to the sample come first. Returns their number. */
size_t operands_read(const struct unwind_registers *registers,
                     struct dump_word words[DUMP_MAX_WORDS]);

#endif
