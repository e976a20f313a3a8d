#include <string.h>

#include "preload/sources/calls/instrumented.h"

/* Where the instruction at `at` points, if it is `opcode` and then a 32-bit distance; else 0. */
static uintptr_t operand_of(struct address_range code, uintptr_t at, const char *opcode)
{
    int32_t distance;
    size_t length = strlen(opcode) + sizeof distance;
    if (!at || !address_range_holds(code, at) || code.end - at < length ||
        memcmp((const void *)at, opcode, strlen(opcode)) != 0)
        return 0;
    memcpy(&distance, (const void *)(at + length - sizeof distance), sizeof distance);
    return at + length + distance;
}

static bool is_stub_for(const struct function_symbol *symbol, uintptr_t stub)
{
    /* An indirect jump: alone, after endbr64, and after that with a bnd prefix. */
    static const char *const jumps[] = {"\xff\x25", "\xf3\x0f\x1e\xfa\xff\x25",
                                        "\xf3\x0f\x1e\xfa\xf2\xff\x25"};
    for (size_t i = 0; i < COUNT_OF(jumps); i++)
        if (operand_of(symbol->code, stub, jumps[i]) == symbol->hook_slot)
            return true;
    return false;
}

/* Needs no decoder: other bytes would have to spell the exact distance to the slot or its stub. */
bool instrumented_has_hook(const struct function_symbol *symbol)
{
    if (!symbol->hook_slot || symbol->is_indirect)
        return false;
    uintptr_t end = symbol->address + MIN(symbol->size, symbol->code.end - symbol->address);
    for (uintptr_t at = symbol->address; at < end; at++) {
        uint8_t byte = *(const uint8_t *)at;
        bool is_call = byte == 0xe8 && is_stub_for(symbol, operand_of(symbol->code, at, "\xe8"));
        /* Under -fno-plt: a call through the slot, or a load of it into any register. */
        char through_slot[] = {(char)byte, at + 1 < end ? *(const char *)(at + 1) : '\0', '\0'};
        if (is_call || ((byte == 0xff || byte == 0x8b) &&
                        operand_of(symbol->code, at, through_slot) == symbol->hook_slot))
            return true;
    }
    return false;
}
