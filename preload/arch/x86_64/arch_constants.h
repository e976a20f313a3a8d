/* The registers and constants of x86-64. Included by arch.h alone. */
#ifndef PROFINJ_ARCH_X86_64_ARCH_CONSTANTS_H
#define PROFINJ_ARCH_X86_64_ARCH_CONSTANTS_H

#include <elf.h>
#include <stdint.h>
#include <ucontext.h>

/* In DWARF's order, with the PC last. Generic code uses UNWIND_FP, UNWIND_SP and UNWIND_PC. */
enum unwind_register {
    UNWIND_RAX,
    UNWIND_RDX,
    UNWIND_RCX,
    UNWIND_RBX,
    UNWIND_RSI,
    UNWIND_RDI,
    UNWIND_FP, /* rbp */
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

typedef uint32_t register_set;

/* The callee-saved registers that a walk restores, besides the frame pointer. */
#define ARCH_RESTORED_REGISTERS UNWIND_RBX, UNWIND_R12, UNWIND_R13, UNWIND_R14, UNWIND_R15

extern __attribute__((visibility("hidden"))) const struct embedded_image zydis_image;

#define ARCH_CLOCKSOURCE "tsc" /* the kernel's choice of it vouches for the cycle counter */
#define ARCH_VDSO_CLOCK_GETTIME "__vdso_clock_gettime"
#define ARCH_DECODER_NAME "Zydis"
#define ARCH_DECODER_IMAGE (&zydis_image)
#define ARCH_LIBUNWIND_PREFIX "_Ux86_64_"

enum {
    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_ADDRESS_BITS = 47, /* of user space */
    ARCH_BREAKPOINTS = 4,
    ARCH_READS_PMU = 1,
    ARCH_CYCLE_SHIFT = 5,           /* see CLOCK_CYCLE_SHIFT */
    ARCH_REGISTER_BITS = 4,         /* hold the number of any register but the PC */
    ARCH_LINK_REGISTER = UNWIND_PC, /* none */
    ARCH_CFI_SIGNING_OPCODE = 0,    /* none; see unwind/rules/signing_filter.h */
    ARCH_CALL_PRESERVED = 1 << UNWIND_RBX | 1 << UNWIND_FP | 1 << UNWIND_SP | 1 << UNWIND_R12 |
                          1 << UNWIND_R13 | 1 << UNWIND_R14 | 1 << UNWIND_R15 | 1 << UNWIND_PC,
    ARCH_CALL_PUSH_BYTES = 8,
    ARCH_STACK_ALIGNMENT = 16, /* before each call */
    ARCH_RED_ZONE = 128,
    ARCH_MIN_SIGNAL_STACK = 2048, /* the kernel's MINSIGSTKSZ, which glibc redefines */
    ARCH_SYSCALL_ARGUMENTS = 6,
    ARCH_SIGACTION_FLAGS = 0x04000000, /* that glibc adds to every action: SA_RESTORER */
    ARCH_CONTEXT_FLAGS = 0, /* that an action needs for its handler to be given the context */
    ARCH_SIGNAL_CONTEXT_OFFSET = 0, /* from the stack pointer once a handler has returned */
    ARCH_CONTEXT_REGISTER_BYTES = sizeof(gregset_t), /* at the start of uc_mcontext */

    /* Sizes of code, in bytes. */
    ARCH_CODE_ALIGNMENT = 1,
    ARCH_MAX_INSTRUCTION = 15,
    ARCH_PROGRAM_ENTRY_BYTES = 48, /* _start */
    ARCH_LOADER_ENTRY_BYTES = 96,
    ARCH_CODE_BEFORE = 8,
    ARCH_CODE_AFTER = 12,
    ARCH_PROLOGUE_BYTES = 32,
    ARCH_PLT_HEADER_BYTES = 0,
    ARCH_SPIN_LOOP_BYTES = 32,
    ARCH_OPERAND_SCAN_BYTES = 240,
};

#endif
