/* The walk that exact heap mode makes for every allocation. It follows rsp and rbp alone. */
#include "preload/unwind/unwinder.h"

static inline bool is_usable(const struct rule *rule)
{
    return (rule->flags & (RULE_SIMPLE | RULE_GENERATED | RULE_DOUBTFUL)) == RULE_SIMPLE;
}

static inline bool find_simple_rule(uintptr_t pc, uint32_t *flags, struct rule *rule)
{
    bool after_call = *flags & STEP_AFTER_CALL;
    if (!rule_address_is_valid(pc) ||
        !rule_cache_find(rule_key(pc, after_call, RULE_BY_TABLES), 1, rule))
        return false;
    if (__builtin_expect(is_usable(rule), true))
        return true;
    *flags |= STEP_GUESSED;
    return rule->kind == RULE_NONE &&
           rule_cache_find(rule_key(pc, after_call, RULE_BY_ANALYSIS), 1, rule) && is_usable(rule);
}

bool unwinder_walk_cached(struct unwinder *unwinder, const struct unwind_registers *registers,
                          struct unwind_stack *stack)
{
    uintptr_t pc = registers->value[UNWIND_PC], sp = registers->value[UNWIND_SP];
    uintptr_t bp = registers->value[UNWIND_RBP];
    uint32_t flags = registers->after_call ? STEP_AFTER_CALL : 0;
    if (!unwinder_owns(unwinder, sp) || !register_is_known(registers, UNWIND_RBP))
        return false;

    struct memo_cursor cursor = memo_begin(unwinder);
    uint32_t count = 0;
    for (struct step *step = unwinder->steps; !memo_joins(unwinder, &cursor, pc, sp, bp, flags);
         step++) {
        struct rule rule;
        if (!cursor.candidates || ++count > unwinder->depth || !find_simple_rule(pc, &flags, &rule))
            return false;
        uintptr_t cfa = sp + rule.offset;
        if (rule.base == UNWIND_RBP) {
            cfa = bp + rule.offset;
            flags |= STEP_USES_BP;
        }
        if (cfa <= sp || cfa > unwinder->stack_high || cfa % 8)
            return false;
        *step = (struct step){.pc = pc, .sp = sp, .bp = bp, .flags = flags};
        if (rule.slots[RULE_SLOT_RBP].place == RULE_AT_CFA) {
            step->bp_slot = cfa + (intptr_t)rule.slots[RULE_SLOT_RBP].words * 8;
            if (step->bp_slot < sp)
                return false;
            bp = *(const uintptr_t *)step->bp_slot;
        }
        pc = ((const uintptr_t *)cfa)[-1];
        sp = cfa;
        flags = STEP_AFTER_CALL;
    }
    if (cursor.candidates + count > unwinder->depth)
        return false;
    memo_finish(unwinder, cursor.candidates, count, stack);
    return true;
}
