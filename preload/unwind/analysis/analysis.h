/*
 * Computes a rule from the instructions alone, by executing them symbolically from an address to a
 * return. docs/unwinding.md says how often that is right. Needs the decoder_library.
 */
#ifndef PROFINJ_UNWIND_ANALYSIS_ANALYSIS_H
#define PROFINJ_UNWIND_ANALYSIS_ANALYSIS_H

#include "preload/unwind/rules/rule.h"

/* The rule is of kind RULE_NONE if the analysis finds none. */
void analysis_rule(struct memory_reader *reader, uintptr_t pc, bool after_call, struct rule *rule);

#endif
