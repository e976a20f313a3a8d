/* Finds the rule for an address in the cache, or computes it. Needs all signals blocked. */
#ifndef PROFINJ_UNWIND_RULE_SEARCH_H
#define PROFINJ_UNWIND_RULE_SEARCH_H

#include "preload/unwind/rules/rule_cache.h"

/* Try RULE_BY_TABLES first: it also recognises roots, signal frames and invalid addresses. */
void rule_search(struct memory_reader *reader, uintptr_t pc, bool after_call,
                 enum rule_method method, struct rule *rule);

/* Notes which modules are there from the start. Only at start-up. */
void rule_search_start(void);

#endif
