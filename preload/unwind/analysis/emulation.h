/* Executes operations on symbolic values, along many paths at once. May be used anywhere. */
#ifndef PROFINJ_UNWIND_ANALYSIS_EMULATION_H
#define PROFINJ_UNWIND_ANALYSIS_EMULATION_H

#include "preload/unwind/analysis/decoder.h"
#include "preload/unwind/rules/symbolic.h"

enum {
    EMULATION_STORES = 192
};

/* Shared by all paths. Each path's stores form a linked list, whose tail is shared at a branch. */
struct emulation {
    struct symbolic_table symbols;
    uint32_t store_count;
    struct emulated_store {
        struct symbolic address, value;
        uint32_t previous;
    } stores[EMULATION_STORES];
};

/* The state on one path. */
struct emulated_state {
    struct symbolic registers[SYMBOL_FIRST_DERIVED];
    uint32_t last_store; /* counted from 1 */
};

void emulation_init(struct emulation *emulation, struct emulated_state *state);

/* Applies an operation, except for its change of the PC. Fails if `stores` is full. */
bool emulation_apply(struct emulation *emulation, struct emulated_state *state,
                     const struct operation *operation);

/* For a path that begins after a call, which has overwritten the link register, if there is one. */
void emulation_forget_link(struct emulated_state *state);

/* The rule where the path began, if the path were to return now. */
bool emulation_return(struct emulation *emulation, const struct emulated_state *state,
                      struct rule *rule);

/* The rule where the path began, given the rule `later` for where it is now. */
bool emulation_compose(struct emulation *emulation, const struct emulated_state *state,
                       const struct rule *later, struct rule *rule);

/* The rule where the path is now, if it began at its function's start. */
bool emulation_arrive(const struct emulation *emulation, const struct emulated_state *state,
                      struct rule *rule);

#endif
