/* Reads the prologue of a function that keeps a frame pointer. Needs the decoder_library. */
#ifndef PROFINJ_UNWIND_ANALYSIS_PROLOGUE_H
#define PROFINJ_UNWIND_ANALYSIS_PROLOGUE_H

#include "preload/unwind/rules/rule.h"

/*
 * Gives the frame size of the function that contains `address`, which must have a table. The rule's
 * offset is the least distance from sp up to fp at the function's calls. It has RULE_GUESS if the
 * function may move sp by a variable amount.
 */
void prologue_rule(struct memory_reader *reader, uintptr_t address, struct rule *rule);

#endif
