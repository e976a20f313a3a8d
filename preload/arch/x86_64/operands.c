/*
 * Code cannot be decoded backwards, so every byte is tried as an opcode. A false match costs one
 * checked read, and the analyzer, which decodes properly, never asks for its address.
 */
#include "preload/arch/arch.h"

enum {
    MARGIN = 8, /* for the prefixes before an opcode and the operand after it */
    REACH = ARCH_OPERAND_SCAN_BYTES / 2 - MARGIN,
    REX_BASE = 1,
    REX_INDEX = 2,
    REX_TARGET = 4,
    REX_WIDE = 8,
};

/* mov, movsxd, add, sub, cmp and imul with an operand in memory, and cmov. */
static bool reads_integer(const uint8_t *opcode)
{
    if (opcode[-1] == 0x0f && (*opcode == 0xaf || (*opcode & 0xf0) == 0x40))
        return true;
    return *opcode == 0x8b || *opcode == 0x63 || *opcode == 0x03 || *opcode == 0x2b ||
           *opcode == 0x3b || *opcode == 0x39 || *opcode == 0x69;
}

static unsigned register_number(unsigned number, bool is_extended)
{
    return x86_64_register_of_encoding(number + 8 * is_extended);
}

/* `position` is the address of the ModRM byte in the program. Returns 0 for a register. */
static uintptr_t operand_address(const struct unwind_registers *registers, uint8_t rex,
                                 const uint8_t *modrm, uintptr_t position)
{
    unsigned mode = *modrm >> 6;
    unsigned base = *modrm & 7;
    bool has_sib = base == 4;
    uintptr_t address = 0;
    if (mode == 3)
        return 0;
    if (has_sib) {
        unsigned index = modrm[1] >> 3 & 7;
        if (index != 4 || (rex & REX_INDEX))
            address = registers->value[register_number(index, rex & REX_INDEX)] << (modrm[1] >> 6);
        base = modrm[1] & 7;
    }
    const uint8_t *displacement = modrm + 1 + has_sib;
    int32_t wide;
    __builtin_memcpy(&wide, displacement, sizeof(wide));
    if (mode == 0 && base == 5)
        return (has_sib ? address : position + 1 + sizeof(wide)) + wide;
    address += registers->value[register_number(base, rex & REX_BASE)];
    return address + (mode == 2 ? wide : mode == 1 ? (int8_t)*displacement : 0);
}

/* If the instruction `is_ahead` of the sample, a pointer that it loads goes into its register. */
static void try_opcode(operand_loader *load, void *argument, struct unwind_registers *registers,
                       const uint8_t *opcode, uintptr_t position, bool is_ahead)
{
    if (!reads_integer(opcode))
        return;
    uint8_t prefix = opcode[-1] == 0x0f ? opcode[-2] : opcode[-1];
    uint8_t rex = (prefix & 0xf0) == 0x40 ? prefix : 0;
    size_t size = (rex & REX_WIDE) && *opcode != 0x63 ? 8 : 4;
    uintptr_t address = operand_address(registers, rex, opcode + 1, position + 1);
    uint64_t value;
    if (load(argument, address, size, &value) && is_ahead && *opcode == 0x8b && size == 8)
        registers->value[register_number(opcode[1] >> 3 & 7, rex & REX_TARGET)] = value;
}

void arch_scan_operands(const uint8_t code[ARCH_OPERAND_SCAN_BYTES],
                        const struct unwind_registers *registers, operand_loader *load,
                        void *argument)
{
    uintptr_t pc = registers->value[UNWIND_PC];
    const uint8_t *middle = &code[REACH + MARGIN];
    struct unwind_registers now = *registers, ahead = *registers;
    for (int distance = 0; distance < REACH; distance++) {
        try_opcode(load, argument, &now, middle - distance, pc - distance, false);
        try_opcode(load, argument, &ahead, middle + distance, pc + distance, true);
    }
}
