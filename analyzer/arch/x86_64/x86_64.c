#include "analyzer/arch/x86_64/x86_64.h"

#include <elf.h>

enum {
    ENDBR64 = 0xfa1e0ff3,
    BND_PREFIX = 0xf2,
    JUMP_THROUGH_SLOT = 0x25ff,
    MOVE_TO_R11 = 0xbb41,
    PUSH = 0x68,
};

static bool skip_opcode(struct cursor *code, uint64_t opcode, size_t size)
{
    struct cursor rest = *code;
    if (cursor_fixed(&rest, size) != opcode)
        return false;
    *code = rest;
    return true;
}

static bool find_plt_stub(struct cursor section, uint64_t section_address, uint64_t entry_size,
                          uint64_t address, struct plt_stub *stub)
{
    uint64_t size = entry_size == 8 ? 8 : 16;
    uint64_t start = address - (address - section_address) % size;
    *stub = (struct plt_stub){.start = start, .end = start + size};
    struct cursor code = cursor_from(section, start - section_address);
    skip_opcode(&code, ENDBR64, 4);
    if (skip_opcode(&code, MOVE_TO_R11, 2))
        cursor_take(&code, 4);
    skip_opcode(&code, BND_PREFIX, 1);
    if (skip_opcode(&code, JUMP_THROUGH_SLOT, 2)) {
        int32_t offset = (int32_t)cursor_fixed(&code, 4);
        stub->slot = section_address + (cursor_left(&section) - cursor_left(&code)) + offset;
    } else if (skip_opcode(&code, PUSH, 1)) {
        /* The half of a split stub that does the lazy binding. */
        stub->relocation = cursor_fixed(&code, 4);
    } else {
        return false;
    }
    return !code.failed;
}

const struct arch arch_x86_64 = {
    .name = "x86_64",
    .display_name = "x86-64",
    .family_name = "x86",
    .elf_machine = EM_X86_64,
    .address_bits = 47,
    .register_count = REGISTER_COUNT,
    .stack_pointer = RSP,
    .frame_pointer = RBP,
    .arguments = {RDI, RSI},
    .max_instruction_size = 15,
    .direct_call_size = 5,
    .system_call_instruction = "\x0f\x05",
    .system_call_instruction_size = 2,
    .system_call_name = x86_64_system_call_name,
    .decode = x86_64_decode,
    .disassemble = x86_64_disassemble,
    .irelative = R_X86_64_IRELATIVE,
    .find_plt_stub = find_plt_stub,
};
