#include "preload/unwind/rules/symbolic.h"

static struct symbolic define(struct symbolic_table *table, struct symbolic address)
{
    if (table->count == SYMBOL_LIMIT - SYMBOL_FIRST_DERIVED)
        return SYMBOLIC_UNKNOWN;
    table->loaded_from[table->count] = address;
    return (struct symbolic){SYMBOL_FIRST_DERIVED + table->count++, 0};
}

struct symbolic symbolic_fresh(struct symbolic_table *table)
{
    return define(table, SYMBOLIC_UNKNOWN);
}

struct symbolic symbolic_load(struct symbolic_table *table, struct symbolic address)
{
    if (address.symbol >= SYMBOL_LIMIT)
        return SYMBOLIC_UNKNOWN;
    for (uint32_t i = 0; i < table->count; i++)
        if (symbolic_equal(table->loaded_from[i], address))
            return (struct symbolic){SYMBOL_FIRST_DERIVED + i, 0};
    return define(table, address);
}

static struct symbolic origin(const struct symbolic_table *table, struct symbolic value)
{
    if (value.symbol < SYMBOL_FIRST_DERIVED || value.symbol >= SYMBOL_LIMIT)
        return SYMBOLIC_UNKNOWN;
    return table->loaded_from[value.symbol - SYMBOL_FIRST_DERIVED];
}

static struct rule_slot slot_at(enum rule_place place, int64_t bytes)
{
    if (bytes % 8 || bytes / 8 > RULE_MAX_WORDS || bytes / 8 < -RULE_MAX_WORDS)
        return (struct rule_slot){.place = RULE_LOST};
    return (struct rule_slot){.place = place, .words = (short)(bytes / 8)};
}

static struct rule_slot locate(const struct symbolic_table *table, struct symbolic value,
                               struct symbolic cfa, unsigned base)
{
    struct symbolic address = origin(table, value);
    if (value.offset == 0) {
        if (value.symbol < SYMBOL_FIRST_DERIVED)
            return (struct rule_slot){.place = value.symbol};
        /* What is saved at the bottom of a large frame is in reach only from the base. */
        struct rule_slot slot = slot_at(RULE_AT_CFA, (int64_t)address.offset - cfa.offset);
        if (address.symbol == cfa.symbol && slot.place != RULE_LOST)
            return slot;
        if (address.symbol == base)
            return slot_at(RULE_AT_BASE, address.offset);
        if (address.symbol == UNWIND_FP)
            return slot_at(RULE_AT_FP, address.offset);
    }
    return (struct rule_slot){.place = RULE_LOST};
}

static bool is_simple(const struct rule *rule)
{
    struct rule_slot fp = rule->slots[RULE_SLOT_FP];
    return !(rule->flags & RULE_INDIRECT) && (rule->base == UNWIND_SP || rule->base == UNWIND_FP) &&
           rule_returns_from_frame(rule) &&
           (fp.place == UNWIND_FP || (fp.place == RULE_AT_CFA && fp.words < 0));
}

bool symbolic_to_rule(const struct symbolic_table *table, struct symbolic cfa,
                      const struct symbolic values[RULE_SLOTS], struct rule *rule)
{
    *rule = (struct rule){.kind = RULE_FRAME};
    struct symbolic anchor = cfa;
    if (cfa.symbol >= SYMBOL_FIRST_DERIVED) {
        anchor = origin(table, cfa);
        rule->flags = RULE_INDIRECT;
        rule->addend = (int16_t)cfa.offset;
        if (anchor.symbol >= SYMBOL_FIRST_DERIVED || rule->addend != cfa.offset)
            return false;
    }
    rule->base = anchor.symbol;
    rule->offset = anchor.offset;
    for (int i = 0; i < RULE_SLOTS; i++)
        rule->slots[i] = locate(table, values[i], cfa, rule->base);
    if (is_simple(rule))
        rule->flags |= RULE_SIMPLE;
    return rule->slots[RULE_SLOT_PC].place != RULE_LOST;
}
