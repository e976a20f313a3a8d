#include "preload/unwind/caller.h"

#include "preload/unwind/rule_search.h"
#include "preload/unwind/tables.h"

bool frame_identify(struct reader *reader, struct frame *frame)
{
    rule_search(reader, frame->registers.value[UNWIND_PC], frame->registers.after_call,
                RULE_BY_TABLES, &frame->rule);
    return frame->rule.kind != RULE_INVALID;
}

/* Tells the memo which words of the stack a rule has read. */
static void note_dependencies(const struct rule *rule, const struct unwind_registers *frame,
                              uintptr_t cfa, struct step *step)
{
    uintptr_t base = frame->value[rule->base];
    struct rule_slot rbp = rule->slots[RULE_SLOT_RBP];
    bool checkable = rule->kind == RULE_FRAME && rule_returns_below_cfa(rule) && !rule->addend &&
                     (rule->base == UNWIND_SP || rule->base == UNWIND_RBP);
    if (rule->base == UNWIND_RBP)
        step->flags |= STEP_USES_BP;
    if (rule->flags & RULE_INDIRECT) {
        step->cfa_slot = base + rule->offset;
        checkable &= step->cfa_slot >= step->sp && step->cfa_slot < cfa;
    }
    if (rbp.place == RULE_AT_CFA || rbp.place == RULE_AT_BASE) {
        step->bp_slot = rule_slot_address(rbp, base, cfa);
        checkable &= step->bp_slot >= step->sp && step->bp_slot < cfa;
    } else {
        checkable &= rbp.place == UNWIND_RBP;
    }
    if (!checkable)
        step->flags |= STEP_OPAQUE;
}

bool caller_find(struct reader *reader, const struct frame *frame, enum caller_method *method,
                 struct step *step, struct frame *caller)
{
    const struct rule *rule = &frame->rule;
    if (*method != CALLER_BY_TABLES)
        return false;
    bool found =
        rule->kind == RULE_EXPRESSION
            ? tables_ready() && tables_evaluate(reader, &frame->registers, &caller->registers)
            : rule_apply(rule, reader, &frame->registers, &caller->registers);
    if (!found || !frame_identify(reader, caller))
        return false;
    note_dependencies(rule, &frame->registers, caller->registers.value[UNWIND_SP], step);
    return true;
}
