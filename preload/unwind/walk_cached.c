/* The fast walk, as for each allocation in exact heap mode. It tracks only the PC, sp and fp. */
#include "preload/unwind/unwinder.h"

static inline bool is_usable(const struct rule *rule)
{
    return (rule->flags & (RULE_SIMPLE | RULE_JIT | RULE_GUESS)) == RULE_SIMPLE;
}

static inline bool find_simple_rule(uintptr_t pc, uint32_t *flags, struct rule *rule)
{
    bool after_call = *flags & STEP_AFTER_CALL;
    if (UNLIKELY(
            !rule_cache_find(rule_key(pc, after_call, RULE_BY_TABLES), RULE_SIMPLE_WORDS, rule)))
        return false;
    if (LIKELY(is_usable(rule)))
        return true;
    *flags |= STEP_RECOVERED;
    return rule->kind == RULE_NONE &&
           rule_cache_find(rule_key(pc, after_call, RULE_BY_ANALYSIS), RULE_SIMPLE_WORDS, rule) &&
           is_usable(rule);
}

/* Makes the stack of the memo up to `joined`, and the steps before `step`. */
static inline bool finish(struct unwinder *unwinder, const struct memo_cursor *joined,
                          const struct step *step, struct unwind_stack *stack)
{
    const struct step *first = unwinder->steps;
    uint32_t kept = memo_count(unwinder, joined), count = kept + (uint32_t)(step - first);
    if (UNLIKELY(count > unwinder->depth))
        return false;
    struct memo_frame *last = joined->frame;
    for (uintptr_t *frame = unwinder->frames + kept; step-- != first; frame++) {
        *frame = step_frame(step);
        last = memo_extend(last, step);
    }
    unwinder->memo_last = last;
    unwinder->count = count;
    *stack = (struct unwind_stack){unwinder->frames, count, kept, last->flags & STEP_RECOVERED};
    return true;
}

bool unwinder_walk_cached(struct unwinder *unwinder, const struct unwind_registers *registers,
                          struct unwind_stack *stack)
{
    uintptr_t pc = registers->value[UNWIND_PC], sp = registers->value[UNWIND_SP];
    uintptr_t fp = registers->value[UNWIND_FP];
    uint32_t flags = registers->after_call ? STEP_AFTER_CALL : 0;
    if (UNLIKELY(!unwinder_owns(unwinder, sp) || !register_is_known(registers, UNWIND_FP) || !pc ||
                 unwinder->memo_last == unwinder->memo))
        return false;

    struct memo_cursor cursor = memo_begin(unwinder);
    struct step *step = unwinder->steps;
    const struct step *limit = step + unwinder->depth;
    for (; !memo_joins(&cursor, pc, sp, fp, flags); step++) {
        struct rule rule;
        if (UNLIKELY(step == limit || !find_simple_rule(pc, &flags, &rule)))
            return false;
        uintptr_t cfa = sp + rule.offset, fp_slot = 0;
        if (rule.base == UNWIND_FP) {
            cfa = fp + rule.offset;
            flags |= STEP_USES_FP;
        }
        if (rule.slots[RULE_SLOT_FP].place == RULE_AT_CFA)
            fp_slot = cfa + (intptr_t)rule.slots[RULE_SLOT_FP].words * 8;
        uintptr_t return_slot = rule_return_slot(&rule, cfa);
        if (UNLIKELY(cfa <= sp || cfa > unwinder->stack_high || cfa % 8 ||
                     (fp_slot && fp_slot < sp) || (ARCH_HAS_LINK_REGISTER && return_slot < sp)))
            return false;
        *step = (struct step){.pc = pc, .sp = sp, .fp = fp, .fp_slot = fp_slot, .flags = flags};
        step_set_return_slot(step, return_slot);
        if (fp_slot)
            fp = *(const uintptr_t *)fp_slot;
        pc = arch_strip_signature(*(const uintptr_t *)return_slot);
        sp = cfa;
        flags = STEP_AFTER_CALL;
    }
    return finish(unwinder, &cursor, step, stack);
}
