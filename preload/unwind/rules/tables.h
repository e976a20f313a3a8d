/*
 * Decodes unwind tables with libunwind's remote API, whose reads all go through our callbacks.
 * Needs all signals blocked.
 */
#ifndef PROFINJ_UNWIND_RULES_TABLES_H
#define PROFINJ_UNWIND_RULES_TABLES_H

#include "preload/unwind/loading/private_library.h"
#include "preload/unwind/rules/rule.h"

/* Try private_library_use() before the functions below. If it failed, they find no table. */
extern HIDDEN struct private_library tables_library;

/*
 * The rule for the instruction that holds `address`; of kind RULE_NONE if no table covers it.
 * Returns the start of the function.
 */
uintptr_t tables_rule(struct memory_reader *reader, uintptr_t address, struct rule *rule);

/* Finds the caller of a frame whose rule is a RULE_EXPRESSION. */
bool tables_evaluate(struct memory_reader *reader, const struct unwind_registers *frame,
                     struct unwind_registers *caller);

/* The range of the table entry that covers an address. */
bool tables_function(struct memory_reader *reader, uintptr_t address, uintptr_t *start,
                     uintptr_t *end);

#endif
