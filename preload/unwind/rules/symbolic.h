/*
 * Symbolic values: a symbol plus a constant. A symbol stands for one of a frame's registers, or for
 * the word loaded from another symbolic value. Both unwind tables and instructions are evaluated on
 * such values, and the result becomes a rule. May be used anywhere.
 */
#ifndef PROFINJ_UNWIND_RULES_SYMBOLIC_H
#define PROFINJ_UNWIND_RULES_SYMBOLIC_H

#include "preload/unwind/rules/rule.h"

/* Symbols below SYMBOL_FIRST_DERIVED are the frame's registers. */
enum {
    SYMBOL_FIRST_DERIVED = UNWIND_PC,
    SYMBOL_LIMIT = 254,
    SYMBOL_CONSTANT = SYMBOL_LIMIT, /* stands for 0 */
    SYMBOL_UNKNOWN,
};

struct symbolic {
    uint32_t symbol;
    int32_t offset;
};

#define SYMBOLIC_ZERO ((struct symbolic){SYMBOL_CONSTANT, 0})
#define SYMBOLIC_UNKNOWN ((struct symbolic){SYMBOL_UNKNOWN, 0})

struct symbolic_table {
    uint32_t count;
    struct symbolic loaded_from[SYMBOL_LIMIT - SYMBOL_FIRST_DERIVED];
};

static inline bool symbolic_equal(struct symbolic a, struct symbolic b)
{
    return a.symbol == b.symbol && a.offset == b.offset;
}

static inline struct symbolic symbolic_add(struct symbolic value, int64_t amount)
{
    if (value.symbol == SYMBOL_UNKNOWN ||
        __builtin_add_overflow(value.offset, amount, &value.offset))
        return SYMBOLIC_UNKNOWN;
    return value;
}

/* A new symbol, for a value that is unknown but can serve as a base address. */
struct symbolic symbolic_fresh(struct symbolic_table *table);

/* The word that is at an address while the frame is being unwound. */
struct symbolic symbolic_load(struct symbolic_table *table, struct symbolic address);

/* Turns the caller's registers into a rule. Fails if no rule can express its CFA and its PC. */
bool symbolic_to_rule(const struct symbolic_table *table, struct symbolic cfa,
                      const struct symbolic values[RULE_SLOTS], struct rule *rule);

#endif
