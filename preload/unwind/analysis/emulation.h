/* Runs operations on symbolic values, along many paths at once. May be used anywhere. */
#ifndef PROFINJ_UNWIND_ANALYSIS_EMULATION_H
#define PROFINJ_UNWIND_ANALYSIS_EMULATION_H

#include "preload/unwind/analysis/decoder.h"
#include "preload/unwind/rules/symbolic.h"

enum {
    EMULATION_STORES = 192
};

/* What the paths share. Each path's stores are a list, and paths that part share its tail. */
struct emulation {
    struct symbol_table symbols;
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

/* Applies an operation, but for its change of the PC. Fails if there is no room to. */
bool emulation_apply(struct emulation *emulation, struct emulated_state *state,
                     const struct operation *operation);

/* The rule of the first frame, if the path were to return now. */
bool emulation_return(struct emulation *emulation, const struct emulated_state *state,
                      struct rule *rule);

/* The rule of the first frame, given the one that holds where the path is now. */
bool emulation_compose(struct emulation *emulation, const struct emulated_state *state,
                       const struct rule *later, struct rule *rule);

/* The rule of the frame where the path is now, if it began at its function's start. */
bool emulation_arrive(const struct emulation *emulation, const struct emulated_state *state,
                      struct rule *rule);

#endif
