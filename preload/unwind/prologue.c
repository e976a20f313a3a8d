#include "preload/unwind/prologue.h"

#include "preload/unwind/operation_x86_64.h"

enum {
    MAX_INSTRUCTIONS = 200
};

static bool assigns(const struct operation *operation, uint8_t number)
{
    return operation->kind == OPERATION_ADD && operation->value == number &&
           operation->base == UNWIND_SP;
}

uint32_t prologue_frame_size(struct reader *reader, uintptr_t function)
{
    struct operation operation = {.next = function};
    bool has_pointer = false;
    uint32_t size = 0;
    for (int i = 0; i < MAX_INSTRUCTIONS; i++) {
        operation_decode(reader, operation.next, &operation);
        if (!has_pointer)
            has_pointer = assigns(&operation, UNWIND_RBP) && !operation.offset;
        else if (operation.kind == OPERATION_PUSH)
            size += 8;
        else if (assigns(&operation, UNWIND_SP) && operation.offset < 0)
            return size - (uint32_t)operation.offset;
        else if (operation.kind >= OPERATION_CALL)
            break;
    }
    return size;
}
