/*
 * Unwind tables, decoded by libunwind in an address space whose every access is ours.
 * tables_start() is for start-up. The rest may be called with all signals blocked.
 */
#ifndef PROFINJ_UNWIND_RULES_TABLES_H
#define PROFINJ_UNWIND_RULES_TABLES_H

#include "preload/unwind/rules/rule.h"

bool tables_start(void);

/* Whether the decoder can be used now. Call it before the functions below. */
bool tables_ready(void);

/* Whether the decoder can never be used. The functions below then find no table. */
bool tables_are_broken(void);

/* Why the decoder has failed, for good or at some address; or NULL. */
const char *tables_failure(void);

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
