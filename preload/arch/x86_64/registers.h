/* The registers that a walk starts from. May be used anywhere. */
#ifndef PROFINJ_ARCH_X86_64_REGISTERS_H
#define PROFINJ_ARCH_X86_64_REGISTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

/* DWARF's numbering. */
enum unwind_register {
    UNWIND_RAX,
    UNWIND_RDX,
    UNWIND_RCX,
    UNWIND_RBX,
    UNWIND_RSI,
    UNWIND_RDI,
    UNWIND_FP,
    UNWIND_SP,
    UNWIND_R8,
    UNWIND_R9,
    UNWIND_R10,
    UNWIND_R11,
    UNWIND_R12,
    UNWIND_R13,
    UNWIND_R14,
    UNWIND_R15,
    UNWIND_PC,
    UNWIND_REGISTER_COUNT,
};

enum {
    UNWIND_ALL_KNOWN = (1 << UNWIND_REGISTER_COUNT) - 1,
    /* What a call preserves. */
    UNWIND_CALL_KNOWN = 1 << UNWIND_RBX | 1 << UNWIND_FP | 1 << UNWIND_SP | 1 << UNWIND_R12 |
                        1 << UNWIND_R13 | 1 << UNWIND_R14 | 1 << UNWIND_R15 | 1 << UNWIND_PC,
};

struct unwind_registers {
    uint64_t value[UNWIND_REGISTER_COUNT];
    uint32_t known;  /* one bit for each value that is valid */
    bool after_call; /* the PC is a return address, not an interrupted instruction */
};

static inline void arch_registers_of_context(const ucontext_t *context,
                                             struct unwind_registers *registers)
{
    static const uint8_t slots[UNWIND_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    for (int i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers->value[i] = (uint64_t)context->uc_mcontext.gregs[slots[i]];
    registers->known = UNWIND_ALL_KNOWN;
    registers->after_call = false;
}

#endif
