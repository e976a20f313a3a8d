#include "preload/unwind/analysis/prologue.h"

#include "preload/unwind/analysis/decoder.h"
#include "preload/unwind/rules/tables.h"

enum {
    MAX_PROLOGUE = 200, /* instructions */
    MAX_FUNCTION_BYTES = 1 << 15,
};

static bool assigns(const struct operation *operation, uint8_t number)
{
    return operation->kind == OPERATION_ADD && operation->value == number &&
           operation->base == UNWIND_SP;
}

static uint32_t frame_size(struct memory_reader *reader, uintptr_t function)
{
    struct operation operation = {.next = function};
    bool has_pointer = false;
    uint32_t size = 0;
    for (int i = 0; i < MAX_PROLOGUE; i++) {
        decoder_decode(reader, operation.next, &operation);
        if (!has_pointer) {
            /* Where a call pushes nothing, the frame record need not be the first thing saved. */
            has_pointer =
                assigns(&operation, UNWIND_FP) && (ARCH_HAS_LINK_REGISTER || !operation.offset);
            size = has_pointer ? (uint32_t)operation.offset : 0;
        } else if (operation.kind == OPERATION_PUSH) {
            size += 8;
        } else if (assigns(&operation, UNWIND_SP) && operation.offset < 0) {
            return size - (uint32_t)operation.offset;
        } else if (operation.kind >= OPERATION_CALL) {
            break;
        }
    }
    return size;
}

static bool is_variable(struct memory_reader *reader, uintptr_t start, uintptr_t end)
{
    if (end - start > MAX_FUNCTION_BYTES)
        return true;
    for (struct operation operation = {.next = start}; operation.next < end;) {
        decoder_decode(reader, operation.next, &operation);
        bool is_copied = operation.kind == OPERATION_ADD && operation.value == UNWIND_SP &&
                         operation.base != UNWIND_SP && operation.base != UNWIND_FP;
        bool is_computed = operation.kind == OPERATION_ADD_REGISTER && operation.value == UNWIND_SP;
        if (is_copied || is_computed || operation.clobbers >> UNWIND_SP & 1)
            return true;
    }
    return false;
}

void prologue_rule(struct memory_reader *reader, uintptr_t address, struct rule *rule)
{
    uintptr_t start, end;
    *rule = (struct rule){.kind = RULE_NONE};
    if (!tables_function(reader, address, &start, &end))
        return;
    rule->kind = RULE_FRAME;
    rule->offset = (int32_t)frame_size(reader, start);
    rule->flags = is_variable(reader, start, end) ? RULE_GUESS : 0;
}
