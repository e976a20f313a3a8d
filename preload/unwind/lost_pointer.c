#include "preload/unwind/lost_pointer.h"

#include <dlfcn.h>

#include "preload/unwind/operation_x86_64.h"
#include "preload/unwind/prologue.h"
#include "preload/unwind/tables.h"

enum {
    /* What arguments and realignment may add to the size that the prologue gives. */
    NEAR_BYTES = 256,
    /* What alloca may add, in which stale frames can lie. */
    FAR_BYTES = 1 << 17,
    MAX_CHAIN = 1024,
};

struct candidate {
    struct frame frame, caller;
    uintptr_t function;
};

/* Tries the candidate's rbp. */
static bool is_possible(struct reader *reader, struct candidate *candidate)
{
    struct frame *frame = &candidate->frame;
    struct dl_find_object module;
    uint64_t pc;
    /* The first test spares most words the cost of the second. */
    return reader_word(reader, frame->registers.value[UNWIND_RBP] + 8, &pc) &&
           _dl_find_object((void *)pc, &module) == 0 &&
           frame_leave(reader, frame, &frame->rule, &candidate->caller);
}

/* As far as the tables go. */
static bool reaches_root(struct reader *reader, const struct candidate *candidate)
{
    struct frame frame = candidate->caller, caller;
    for (int i = 0; i < MAX_CHAIN && frame.rule.kind != RULE_ROOT; i++, frame = caller)
        if (!frame_leave(reader, &frame, &frame.rule, &caller))
            return frame.rule.kind == RULE_NONE;
    return true;
}

/* With `named`, accepts only a caller whose call instruction names the function. */
static bool scan(struct reader *reader, struct candidate *candidate, uintptr_t from, size_t size,
                 bool named)
{
    uint64_t *rbp = &candidate->frame.registers.value[UNWIND_RBP], word;
    for (*rbp = from; *rbp < from + size && reader_word(reader, *rbp, &word); *rbp += 8) {
        if (!is_possible(reader, candidate))
            continue;
        uintptr_t callee = frame_callee(reader, &candidate->caller);
        if ((callee == candidate->function || (!callee && !named)) &&
            reaches_root(reader, candidate))
            return true;
    }
    return false;
}

bool lost_pointer_leave(struct reader *reader, const struct frame *frame, struct frame *caller)
{
    const struct unwind_registers *registers = &frame->registers;
    struct candidate candidate = {.frame = *frame};
    uintptr_t end;
    if (frame->rule.kind != RULE_FRAME || frame->rule.base != UNWIND_RBP ||
        register_is_known(registers, UNWIND_RBP) || !operations_ready() ||
        !tables_function(reader, registers->value[UNWIND_PC] - registers->after_call,
                         &candidate.function, &end))
        return false;
    uintptr_t least = registers->value[UNWIND_SP] + prologue_frame_size(reader, candidate.function);
    candidate.frame.registers.known |= 1 << UNWIND_RBP;
    candidate.frame.registers.value[UNWIND_RBP] = least;
    /* At the prologue's own size any caller will do, since it may have come by a tail call. */
    bool found = (is_possible(reader, &candidate) && reaches_root(reader, &candidate)) ||
                 scan(reader, &candidate, least, NEAR_BYTES, false) ||
                 scan(reader, &candidate, least, FAR_BYTES, true) ||
                 scan(reader, &candidate, least, FAR_BYTES, false);
    *caller = candidate.caller;
    return found;
}
