#include "preload/unwind/link_register_search.h"

#include "preload/sys/loader.h"
#include "preload/unwind/rule_search.h"
#include "preload/unwind/rules/tables.h"

enum {
    MAX_FRAME_BYTES = 1 << 13,
    MAX_FUNCTION_BYTES = 1 << 15,
    /* All but one of the return addresses up to the right one are stale. */
    MAX_CANDIDATES = 4,
};

static uintptr_t callee_before(struct memory_reader *reader, uintptr_t pc)
{
    struct frame frame;
    frame.registers.value[UNWIND_PC] = pc;
    return frame_callee(reader, &frame);
}

/* Whether a frame's table puts its return address at `slot`. */
static bool returns_through(struct memory_reader *reader, const struct frame *frame, uintptr_t slot)
{
    const struct rule *rule = &frame->rule;
    struct unwind_registers registers = frame->registers;
    if (rule->kind != RULE_FRAME || rule->slots[RULE_SLOT_PC].place < RULE_AT_CFA)
        return false;
    if (rule->base == UNWIND_FP) {
        struct rule prologue;
        rule_search(reader, registers.value[UNWIND_PC] - 1, false, RULE_BY_PROLOGUE, &prologue);
        registers.value[UNWIND_FP] = registers.value[UNWIND_SP] + prologue.offset;
        registers.known |= REGISTER_BIT(UNWIND_FP);
    }
    uintptr_t cfa = registers.value[rule->base] + rule->offset;
    return rule_slot_address(rule, rule->slots[RULE_SLOT_PC], &registers, cfa) == slot;
}

/* Tries each call of `leaf` in a function, which is taken to have its return address at `slot`. */
static bool find_call(struct memory_reader *reader, const struct frame *frame, uintptr_t leaf,
                      struct address_range function, uintptr_t slot, struct frame *caller)
{
    struct frame linked = *frame;
    linked.registers.known |= REGISTER_BIT(ARCH_LINK_REGISTER);
    uintptr_t end = MIN(function.end, function.start + MAX_FUNCTION_BYTES);
    for (uintptr_t pc = function.start + ARCH_CODE_ALIGNMENT; pc <= end;
         pc += ARCH_CODE_ALIGNMENT) {
        linked.registers.value[ARCH_LINK_REGISTER] = pc;
        if (callee_before(reader, pc) == leaf &&
            frame_unwind(reader, &linked, &frame->rule, caller) &&
            returns_through(reader, caller, slot))
            return true;
    }
    return false;
}

bool link_register_search(struct memory_reader *reader, const struct frame *frame,
                          struct frame *caller)
{
    const struct unwind_registers *registers = &frame->registers;
    struct address_range leaf, function;
    if (!rule_returns_through_link(&frame->rule) || frame->rule.base != UNWIND_SP ||
        registers->after_call || register_is_known(registers, ARCH_LINK_REGISTER) ||
        !tables_function(reader, registers->value[UNWIND_PC], &leaf.start, &leaf.end))
        return false;
    uintptr_t sp = registers->value[UNWIND_SP] + frame->rule.offset;
    uint64_t word;
    int candidates = 0;
    for (uintptr_t slot = sp; slot < sp + MAX_FRAME_BYTES && candidates < MAX_CANDIDATES &&
                              memory_reader_word(reader, slot, &word);
         slot += sizeof(word)) {
        struct loaded_module module;
        uintptr_t pc = arch_strip_signature(word);
        uintptr_t callee = loader_find_module(pc, &module) ? callee_before(reader, pc) : 0;
        if (!callee || !tables_function(reader, callee, &function.start, &function.end))
            continue;
        if (find_call(reader, frame, leaf.start, function, slot, caller))
            return true;
        candidates++;
    }
    return false;
}
