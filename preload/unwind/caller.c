#include "preload/unwind/caller.h"

#include "preload/unwind/frame_pointer_search.h"
#include "preload/unwind/link_register_search.h"
#include "preload/unwind/rule_search.h"

enum {
    MAX_JIT_FRAME_BYTES = 1024
};

bool (*unwind_runtime_rule)(struct memory_reader *reader, const struct unwind_registers *frame,
                            struct rule *rule);

static const struct rule frame_pointer_rule = {
    .kind = RULE_FRAME,
    .base = UNWIND_FP,
    .flags = RULE_GUESS,
    .offset = FRAME_RECORD_BYTES,
    .slots = {{RULE_AT_CFA, -2}, {RULE_AT_CFA, -1}, [2 ... RULE_SLOTS - 1] = {RULE_LOST, 0}},
};

/* Whether the memo can check the return address. */
static bool note_return_slot(const struct rule *rule, const struct unwind_registers *frame,
                             uintptr_t cfa, struct step *step)
{
    if (!ARCH_HAS_LINK_REGISTER)
        return rule_returns_from_frame(rule);
    struct rule_slot pc = rule->slots[RULE_SLOT_PC];
    uintptr_t slot = rule_slot_address(rule, pc, frame, cfa);
    step_set_return_slot(step, slot);
    return (pc.place == RULE_AT_CFA || pc.place == RULE_AT_BASE) && slot >= step->sp &&
           slot < cfa && slot % 8 == 0;
}

/* Tells the memo which words of the stack a rule has read. */
static void note_dependencies(const struct rule *rule, const struct unwind_registers *frame,
                              uintptr_t cfa, struct step *step)
{
    struct rule_slot fp = rule->slots[RULE_SLOT_FP];
    bool checkable = rule->kind == RULE_FRAME && note_return_slot(rule, frame, cfa, step) &&
                     !rule->addend && (rule->base == UNWIND_SP || rule->base == UNWIND_FP);
    if (rule->base == UNWIND_FP)
        step->flags |= STEP_USES_FP;
    if (rule->flags & RULE_INDIRECT) {
        step->cfa_slot = frame->value[rule->base] + rule->offset;
        checkable &= step->cfa_slot >= step->sp && step->cfa_slot < cfa;
    }
    if (fp.place == RULE_AT_CFA || fp.place == RULE_AT_BASE) {
        step->fp_slot = rule_slot_address(rule, fp, frame, cfa);
        checkable &= step->fp_slot >= step->sp && step->fp_slot < cfa;
    } else {
        checkable &= fp.place == UNWIND_FP;
    }
    if (!checkable)
        step->flags |= STEP_UNVERIFIABLE;
}

/* The current function has no table, so a direct call of a function with one cannot lead to it. */
static bool may_call_code_without_table(struct memory_reader *reader, const struct frame *caller)
{
    uintptr_t callee = caller->rule.flags & RULE_JIT ? 0 : frame_callee(reader, caller);
    struct rule rule = {.kind = RULE_NONE};
    if (callee)
        rule_search(reader, callee, false, RULE_BY_TABLES, &rule);
    return rule.kind == RULE_NONE;
}

/*
 * JIT code may save the frame pointer next to the return address and then not set it. The register
 * still points into a caller's frame, and following it would skip that caller.
 */
static bool inherits_frame_pointer(struct memory_reader *reader, const struct frame *frame)
{
    uint64_t fp = frame->registers.value[UNWIND_FP], sp = frame->registers.value[UNWIND_SP], word;
    if (!(frame->rule.flags & RULE_JIT) || frame->rule.flags & RULE_NOT_CALLED)
        return false;
    for (uint64_t slot = sp; slot < fp && slot < sp + MAX_JIT_FRAME_BYTES; slot += 8) {
        if (!memory_reader_word(reader, slot, &word) || word != fp)
            continue;
        struct frame lower = *frame, caller;
        lower.registers.value[UNWIND_FP] = slot;
        if (frame_unwind(reader, &lower, &frame_pointer_rule, &caller))
            return true;
    }
    return false;
}

/*
 * HotSpot's interpreter moves its caller's stack pointer down to make room for arguments, and keeps
 * the old one just below its frame pointer. Returns whether that is so here.
 */
static bool restore_moved_stack(struct memory_reader *reader, const struct frame *frame,
                                const struct rule *rule, struct frame *caller)
{
    uint64_t *sp = &caller->registers.value[UNWIND_SP], old;
    if (!(frame->rule.flags & caller->rule.flags & RULE_JIT) || rule->base != UNWIND_FP ||
        !(rule->flags & RULE_GUESS) ||
        !memory_reader_word(reader, frame->registers.value[UNWIND_FP] - 8, &old) || old <= *sp ||
        old > *sp + MAX_JIT_FRAME_BYTES || old % ARCH_STACK_ALIGNMENT)
        return false;
    *sp = old;
    return true;
}

/*
 * With a link register, an interrupted function may have no frame record, and the frame pointer
 * would skip its caller. Only for JIT code, which mostly has one, is that risk taken.
 */
static bool may_lack_frame_record(const struct frame *frame, const struct frame *caller)
{
    if (!ARCH_HAS_LINK_REGISTER)
        return false;
    const struct unwind_registers *registers = &frame->registers;
    return !registers->after_call && !(frame->rule.flags & RULE_JIT) &&
           (!register_is_known(registers, ARCH_LINK_REGISTER) ||
            arch_strip_signature(registers->value[ARCH_LINK_REGISTER]) !=
                caller->registers.value[UNWIND_PC]);
}

/*
 * With a link register, a frame record may lie anywhere in its frame, and so gives only a lower
 * bound of the caller's sp. The caller's table tells how far below its own record that is.
 */
static bool place_stack_by_record(struct frame *caller)
{
    if (!ARCH_HAS_LINK_REGISTER || caller->rule.kind != RULE_FRAME ||
        caller->rule.base != UNWIND_SP)
        return true;
    const struct rule *rule = &caller->rule;
    struct unwind_registers *registers = &caller->registers;
    struct rule_slot fp = rule->slots[RULE_SLOT_FP];
    uintptr_t sp = registers->value[UNWIND_SP];
    uintptr_t record = rule_slot_address(rule, fp, registers, sp + rule->offset);
    if ((fp.place != RULE_AT_CFA && fp.place != RULE_AT_BASE) ||
        registers->value[UNWIND_FP] < record)
        return false;
    registers->value[UNWIND_SP] += registers->value[UNWIND_FP] - record;
    return true;
}

static void analyse(struct memory_reader *reader, const struct frame *frame, struct rule *rule)
{
    rule_search(reader, frame->registers.value[UNWIND_PC], frame->registers.after_call,
                RULE_BY_ANALYSIS, rule);
}

static bool unwind_by(struct memory_reader *reader, const struct frame *frame,
                      enum caller_method method, struct rule *rule, struct frame *caller)
{
    bool has_table = frame->rule.kind != RULE_NONE;
    switch (method) {
    case CALLER_BY_TABLES:
        if (has_table || !unwind_runtime_rule ||
            !unwind_runtime_rule(reader, &frame->registers, rule))
            *rule = frame->rule;
        return frame_unwind(reader, frame, rule, caller);
    case CALLER_BY_ANALYSIS:
        if (frame->rule.flags & RULE_NOT_CALLED)
            return false;
        analyse(reader, frame, rule);
        if (!(rule->flags & RULE_GUESS))
            return frame_unwind(reader, frame, rule, caller);
        return !has_table && frame_unwind(reader, frame, rule, caller) &&
               may_call_code_without_table(reader, caller);
    case CALLER_BY_FRAME_POINTER_SEARCH:
        *rule = (struct rule){.kind = RULE_NONE};
        return frame_pointer_search(reader, frame, caller) ||
               link_register_search(reader, frame, caller);
    default:
        *rule = frame_pointer_rule;
        return !has_table && frame_unwind(reader, frame, rule, caller) &&
               may_call_code_without_table(reader, caller) &&
               !inherits_frame_pointer(reader, frame) && !may_lack_frame_record(frame, caller) &&
               place_stack_by_record(caller);
    }
}

bool caller_find(struct memory_reader *reader, const struct frame *frame,
                 enum caller_method *method, struct step *step, struct frame *caller)
{
    for (; *method < CALLER_METHODS; ++*method) {
        struct rule rule;
        if (!unwind_by(reader, frame, *method, &rule, caller))
            continue;
        if (*method != CALLER_BY_TABLES)
            step->flags |= STEP_RECOVERED;
        note_dependencies(&rule, &frame->registers, caller->registers.value[UNWIND_SP], step);
        if (restore_moved_stack(reader, frame, &rule, caller) ||
            (ARCH_HAS_LINK_REGISTER && *method == CALLER_BY_FRAME_POINTER))
            step->flags |= STEP_UNVERIFIABLE;
        return true;
    }
    return false;
}

bool caller_is_disputed(struct memory_reader *reader, const struct frame *frame)
{
    struct rule rule;
    struct frame by_tables, by_analysis;
    analyse(reader, frame, &rule);
    return !(rule.flags & RULE_GUESS) && frame_unwind(reader, frame, &rule, &by_analysis) &&
           frame_unwind(reader, frame, &frame->rule, &by_tables) &&
           by_tables.registers.value[UNWIND_SP] != by_analysis.registers.value[UNWIND_SP];
}
