/*
 * Works out a rule from the instructions alone, by running them symbolically from an address to a
 * return. docs/unwinding.md tells how often that is right. Needs decoder_ready().
 */
#ifndef PROFINJ_UNWIND_ANALYSIS_ANALYSIS_H
#define PROFINJ_UNWIND_ANALYSIS_ANALYSIS_H

#include "preload/unwind/rules/rule.h"

/* The rule is of kind RULE_NONE where the analysis declines. */
void analysis_rule(struct memory_reader *reader, uintptr_t pc, bool after_call, struct rule *rule);

#endif
