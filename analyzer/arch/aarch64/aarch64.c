#include "analyzer/arch/aarch64/aarch64.h"

#include <elf.h>

enum {
    WORD = AARCH64_INSTRUCTION_BYTES,
    /* A stub is [bti c], adrp, ldr, add, [autia1716], br, and padding up to 16 or 24 bytes. */
    MAX_STUB_BYTES = 6 * WORD,
};

static uint32_t word_at(struct cursor section, uint64_t offset)
{
    struct cursor code = cursor_from(section, offset);
    return (uint32_t)cursor_fixed(&code, WORD);
}

/* Linkers do not agree on sh_entsize, so this looks for the stub's first and last instructions. */
static bool find_plt_stub(struct cursor section, uint64_t section_address, uint64_t entry_size,
                          uint64_t address, struct plt_stub *stub)
{
    (void)entry_size;
    uint64_t offset = (address - section_address) / WORD * WORD;
    uint64_t adrp = offset + (aarch64_is_bti(word_at(section, offset)) ? WORD : 0);
    while (adrp >= WORD && adrp + MAX_STUB_BYTES > offset &&
           !aarch64_is_adrp(word_at(section, adrp)))
        adrp -= WORD;
    uint64_t start =
        adrp >= WORD && aarch64_is_bti(word_at(section, adrp - WORD)) ? adrp - WORD : adrp;
    uint64_t end = adrp + WORD;
    while (end < start + MAX_STUB_BYTES &&
           aarch64_decode_transfer(word_at(section, end - WORD), 0).flow != AARCH64_JUMP)
        end += WORD;
    *stub = (struct plt_stub){
        .start = section_address + start,
        .end = section_address + end,
        .slot = aarch64_loaded_slot(word_at(section, adrp), section_address + adrp,
                                    word_at(section, adrp + WORD)),
    };
    return stub->slot && offset < end;
}

/* The chief step is the one that transfers control, or else the first. */
static bool decode(struct cursor code, uint64_t address, struct operation *operation)
{
    struct operation steps[ARCH_MAX_STEPS];
    size_t count = aarch64_decode_steps(code, address, steps);
    if (count == 0)
        return false;
    *operation = steps[steps[count - 1].opcode >= OP_CALL ? count - 1 : 0];
    operation->address = address;
    operation->length = WORD;
    return true;
}

const struct arch arch_aarch64 = {
    .name = "aarch64",
    .display_name = "aarch64",
    .family_name = "Arm",
    .elf_machine = EM_AARCH64,
    .address_bits = 48,
    .register_count = AARCH64_REGISTER_COUNT,
    .stack_pointer = AARCH64_SP,
    .frame_pointer = AARCH64_FP,
    .arguments = {0, 1},
    .max_instruction_size = WORD,
    .direct_call_size = 4,
    .system_call_instruction = "\x01\x00\x00\xd4",
    .system_call_instruction_size = WORD,
    .system_call_name = aarch64_system_call_name,
    .decode = decode,
    .disassemble = aarch64_disassemble,
    .decode_steps = aarch64_decode_steps,
    .irelative = R_AARCH64_IRELATIVE,
    .find_plt_stub = find_plt_stub,
};
