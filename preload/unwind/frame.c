#include "preload/unwind/frame.h"

#include <stdlib.h>

#include "preload/unwind/rule_search.h"
#include "preload/unwind/rules/code.h"
#include "preload/unwind/rules/tables.h"

bool frame_identify(struct memory_reader *reader, struct frame *frame)
{
    rule_search(reader, frame->registers.value[UNWIND_PC], frame->registers.after_call,
                RULE_BY_TABLES, &frame->rule);
    return frame->rule.kind != RULE_INVALID;
}

/*
 * By the ABI, the outermost frame has a frame pointer of 0. Go writes that frame's PC to the stack
 * without a call, and has no table for it.
 */
static bool ends_frame_pointer_chain(const struct frame *frame, const struct frame *caller)
{
    const struct unwind_registers *inner = &frame->registers, *outer = &caller->registers;
    return caller->rule.flags == RULE_NOT_CALLED && frame->rule.kind == RULE_NONE &&
           register_is_known(inner, UNWIND_FP) && register_is_known(outer, UNWIND_FP) &&
           inner->value[UNWIND_FP] + FRAME_RECORD_BYTES == outer->value[UNWIND_SP] &&
           !outer->value[UNWIND_FP];
}

/* A generated interpreter, as in HotSpot, pushes a return address and jumps to code nearby. */
static bool is_jit_jump(const struct frame *frame, const struct frame *caller)
{
    const long code_area_size = 1L << 28;
    long distance = (long)(frame->registers.value[UNWIND_PC] - caller->registers.value[UNWIND_PC]);
    return frame->rule.flags & caller->rule.flags & RULE_JIT && labs(distance) < code_area_size;
}

bool frame_unwind(struct memory_reader *reader, const struct frame *frame, const struct rule *rule,
                  struct frame *caller)
{
    if (rule->kind == RULE_EXPRESSION
            ? !tables_evaluate(reader, &frame->registers, &caller->registers)
            : !rule_apply(rule, reader, &frame->registers, &caller->registers))
        return false;
    if (frame_identify(reader, caller))
        return true;
    if (ends_frame_pointer_chain(frame, caller))
        caller->rule.kind = RULE_ROOT;
    else if ((!(rule->flags & RULE_GUESS) || rule->base == UNWIND_FP) && is_jit_jump(frame, caller))
        caller->rule.kind = RULE_NONE;
    return caller->rule.kind != RULE_INVALID;
}

uintptr_t frame_callee(struct memory_reader *reader, const struct frame *frame)
{
    struct code_window code;
    uintptr_t target;
    code_read(reader, frame->registers.value[UNWIND_PC], &code);
    if (!arch_code_follows_call(&code, &target))
        return 0;
    /* The call may go through the PLT, and other jumps through global pointers. */
    const int max_stubs = 3;
    for (int i = 0; target && i < max_stubs; i++) {
        code_read(reader, target, &code);
        uintptr_t slot = arch_code_stub_slot(&code);
        if (!slot || !memory_reader_word(reader, slot, &target))
            break;
    }
    return target;
}
