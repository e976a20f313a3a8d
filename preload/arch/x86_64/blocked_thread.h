/* The registers that /proc shows of a blocked thread. May be used anywhere. */
#ifndef PROFINJ_ARCH_X86_64_BLOCKED_THREAD_H
#define PROFINJ_ARCH_X86_64_BLOCKED_THREAD_H

#include "preload/arch/x86_64/registers.h"

enum {
    ARCH_SYSCALL_ARGUMENTS = 6,
    SYSTEM_CALL_BYTES = 2,
};

/* `arguments` is NULL outside a system call. */
static inline void arch_registers_of_blocked_thread(uint64_t sp, uint64_t pc,
                                                    const uint64_t *arguments,
                                                    struct unwind_registers *registers)
{
    static const uint8_t order[ARCH_SYSCALL_ARGUMENTS] = {UNWIND_RDI, UNWIND_RSI, UNWIND_RDX,
                                                          UNWIND_R10, UNWIND_R8,  UNWIND_R9};
    *registers = (struct unwind_registers){.known = 1 << UNWIND_SP | 1 << UNWIND_PC};
    registers->value[UNWIND_SP] = sp;
    registers->value[UNWIND_PC] = arguments ? pc - SYSTEM_CALL_BYTES : pc;
    for (int i = 0; arguments && i < ARCH_SYSCALL_ARGUMENTS; i++) {
        registers->value[order[i]] = arguments[i];
        registers->known |= 1U << order[i];
    }
}

#endif
