/*
 * Hides from libunwind the call frame instruction that marks a return address as signed. Version
 * 1.6 rejects a table that has it, and we strip every return address anyway. May be used anywhere.
 */
#ifndef PROFINJ_UNWIND_RULES_SIGNING_FILTER_H
#define PROFINJ_UNWIND_RULES_SIGNING_FILTER_H

#include "preload/sys/memory_reader.h"

/* All zero, it changes nothing. */
struct signing_filter {
    uintptr_t start, end; /* of one function's call frame instructions */
    uintptr_t next;       /* the first of them that has not been passed */
};

/* `fde` is the address of the table entry of the function that starts at `function`. */
void signing_filter_init(struct signing_filter *filter, struct memory_reader *reader, uintptr_t fde,
                         uintptr_t function);

/* Returns the word that was read at `address`, with each such instruction made a DW_CFA_nop. */
uint64_t signing_filter_word(struct signing_filter *filter, struct memory_reader *reader,
                             uintptr_t address, uint64_t word);

#endif
