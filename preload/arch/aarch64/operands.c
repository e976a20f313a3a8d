/*
 * Every load near the sample is tried with the sample's registers. A wrong address costs one
 * checked read, and the analyzer never asks for it.
 */
#include <string.h>

#include "preload/arch/arch.h"
#include "preload/common/aarch64.h"

/* If the instruction `is_ahead` of the sample, what it loads goes into its register. */
static void try_word(operand_loader *load, void *argument, struct unwind_registers *registers,
                     const uint8_t *code, bool is_ahead)
{
    uint32_t word;
    struct aarch64_access access;
    memcpy(&word, code, sizeof(word));
    if (!aarch64_decode_access(word, &access) || !access.is_plain || !access.is_load ||
        access.size < 4 || access.base == AARCH64_NONE)
        return;
    uintptr_t address = registers->value[access.base] + access.offset;
    if (access.index != AARCH64_NONE)
        address += registers->value[access.index] << access.shift;
    if (!is_ahead)
        address -= access.writeback;
    for (unsigned i = 0; i < access.count; i++, address += access.size) {
        uint64_t value;
        if (load(argument, address, access.size, &value) && is_ahead &&
            access.values[i] != AARCH64_NONE)
            registers->value[access.values[i]] = value;
    }
}

void arch_scan_operands(const uint8_t code[ARCH_OPERAND_SCAN_BYTES],
                        const struct unwind_registers *registers, operand_loader *load,
                        void *argument)
{
    const int reach = ARCH_OPERAND_SCAN_BYTES / 2;
    struct unwind_registers now = *registers, ahead = *registers;
    for (int distance = 0; distance < reach; distance += AARCH64_INSTRUCTION_BYTES) {
        /* A load that has overwritten its own base shows the next node of a list. */
        try_word(load, argument, &now, code + reach - distance - AARCH64_INSTRUCTION_BYTES, false);
        try_word(load, argument, &ahead, code + reach + distance, true);
    }
}
