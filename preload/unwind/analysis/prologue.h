/* Reads the prologue of a function that keeps a frame pointer. Needs decoder_ready(). */
#ifndef PROFINJ_UNWIND_ANALYSIS_PROLOGUE_H
#define PROFINJ_UNWIND_ANALYSIS_PROLOGUE_H

#include "preload/unwind/rules/rule.h"

/*
 * Tells what holds at the calls of the function that a table covers `address` with. The rule's
 * offset is the least distance from rsp up to rbp. It is RULE_GUESS if the function may
 * move rsp by an amount that is not constant.
 */
void prologue_rule(struct memory_reader *reader, uintptr_t address, struct rule *rule);

#endif
