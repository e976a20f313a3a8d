/* The parts of arch_x86_64. */
#ifndef PROFINJ_ANALYZER_ARCH_X86_64_X86_64_H
#define PROFINJ_ANALYZER_ARCH_X86_64_X86_64_H

#include "analyzer/arch/arch.h"

/* DWARF numbers. */
enum {
    RAX = 0,
    RSI = 4,
    RDI = 5,
    RBP = 6,
    RSP = 7,
    REGISTER_COUNT = 16,
    RFLAGS = REGISTER_COUNT,    /* arch_flags() */
    CALLEE_SAVED_MASK = 0xf0c8, /* rbx, rbp, rsp, r12 to r15 */
};

bool x86_64_decode(struct cursor code, uint64_t address, struct operation *operation);
char *x86_64_disassemble(struct cursor code, uint64_t address);
const char *x86_64_system_call_name(uint64_t number);

#endif
