/*
 * Values in terms of a frame's registers and of the memory that they point to. Both the tables and
 * the instructions are run on such values, and the outcome becomes a rule. May be used anywhere.
 */
#ifndef PROFINJ_UNWIND_RULES_SYMBOLIC_H
#define PROFINJ_UNWIND_RULES_SYMBOLIC_H

#include "preload/unwind/rules/rule.h"

/* Symbols below SYMBOL_FIRST_DERIVED are the frame's registers. */
enum {
    SYMBOL_FIRST_DERIVED = UNWIND_PC,
    SYMBOL_LIMIT = 255,
    SYMBOL_UNKNOWN = SYMBOL_LIMIT,
};

struct symbolic {
    uint32_t symbol;
    int32_t offset;
};

#define SYMBOLIC_UNKNOWN ((struct symbolic){SYMBOL_UNKNOWN, 0})

struct symbol_table {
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

/* A value that is equal to no other, but that offsets can be counted from. */
struct symbolic symbolic_fresh(struct symbol_table *table);

/* The word that is at an address while the frame is being unwound. */
struct symbolic symbolic_load(struct symbol_table *table, struct symbolic address);

/* Makes a rule of the caller's registers. Fails if none can tell its stack pointer and its PC. */
bool symbolic_to_rule(const struct symbol_table *table, struct symbolic cfa,
                      const struct symbolic values[RULE_SLOTS], struct rule *rule);

#endif
