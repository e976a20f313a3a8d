#include "preload/unwind/rules/rule.h"

static bool unwind_signal_frame(struct memory_reader *reader, uintptr_t sp,
                                struct unwind_registers *caller)
{
    ucontext_t context;
    uintptr_t address = sp + ARCH_SIGNAL_CONTEXT_OFFSET + offsetof(ucontext_t, uc_mcontext);
    if (memory_reader_copy(reader, address, ARCH_CONTEXT_REGISTER_BYTES, &context.uc_mcontext) !=
        ARCH_CONTEXT_REGISTER_BYTES)
        return false;
    arch_registers_of_context(&context, caller);
    return true;
}

bool rule_apply(const struct rule *rule, struct memory_reader *reader,
                const struct unwind_registers *frame, struct unwind_registers *caller)
{
    if (rule->kind == RULE_SIGNAL)
        return unwind_signal_frame(reader, frame->value[UNWIND_SP], caller);
    if (rule->kind != RULE_FRAME || !register_is_known(frame, rule->base))
        return false;
    uint64_t cfa = frame->value[rule->base] + rule->offset;
    if (rule->flags & RULE_INDIRECT) {
        if (!memory_reader_word(reader, cfa, &cfa))
            return false;
        cfa += rule->addend;
    }
    /* Assembly code may address its frame through a scratch register that its callees preserve. */
    register_set known = REGISTER_BIT(UNWIND_SP) |
                         (frame->known & ~ARCH_CALL_PRESERVED & ~REGISTER_BIT(ARCH_LINK_REGISTER));
    *caller = *frame;
    caller->value[UNWIND_SP] = cfa;
    for (int i = 0; i < RULE_SLOTS; i++) {
        struct rule_slot slot = rule->slots[i];
        uint64_t *value = &caller->value[rule_registers[i]];
        uintptr_t address = rule_slot_address(rule, slot, frame, cfa);
        bool found = false;
        /* gcc's table for a realigned frame still uses the frame pointer after it was restored. */
        if (slot.place == RULE_AT_FP && address >= cfa && i != RULE_SLOT_PC)
            slot.place = rule_registers[i];
        if (slot.place < RULE_AT_CFA) {
            *value = frame->value[slot.place];
            found = register_is_known(frame, slot.place);
        } else if (slot.place != RULE_LOST) {
            found = memory_reader_word(reader, address, value);
        }
        if (found)
            known |= REGISTER_BIT(rule_registers[i]);
    }
    caller->value[UNWIND_PC] = arch_strip_signature(caller->value[UNWIND_PC]);
    caller->known = known;
    caller->after_call = true;
    return register_is_known(caller, UNWIND_PC);
}
