/* The registers and constants of aarch64. Included by arch.h alone. */
#ifndef PROFINJ_ARCH_AARCH64_ARCH_CONSTANTS_H
#define PROFINJ_ARCH_AARCH64_ARCH_CONSTANTS_H

#include <elf.h>
#include <signal.h>
#include <stdint.h>
#include <ucontext.h>

/* In DWARF's order, which is that of the instructions, with the PC last. */
enum unwind_register {
    UNWIND_X19 = 19,
    UNWIND_FP = 29,
    UNWIND_LR,
    UNWIND_SP,
    UNWIND_PC,
    UNWIND_REGISTER_COUNT,
};

typedef uint64_t register_set;

/* A rule has room for five of the ten. Compilers use these first, and none to address a frame. */
#define ARCH_RESTORED_REGISTERS \
    UNWIND_X19, UNWIND_X19 + 1, UNWIND_X19 + 2, UNWIND_X19 + 3, UNWIND_X19 + 4

/* x19 to x29, sp and the PC */
#define ARCH_CALL_PRESERVED UINT64_C(0x1bff80000)

#define ARCH_CLOCKSOURCE "" /* the counter has a constant rate, whatever the kernel uses */
#define ARCH_VDSO_CLOCK_GETTIME "__kernel_clock_gettime"
#define ARCH_DECODER_NAME "the instruction decoder"
#define ARCH_DECODER_IMAGE NULL
#define ARCH_LIBUNWIND_PREFIX "_Uaarch64_"

enum {
    ARCH_ELF_MACHINE = EM_AARCH64,
    ARCH_ADDRESS_BITS = 48,
    ARCH_BREAKPOINTS = 16, /* at most; the kernel refuses those that the processor lacks */
    ARCH_READS_PMU = 0,    /* that needs a sysctl which is off by default */
    ARCH_CYCLE_SHIFT = 0,  /* the counter may run at only 25 MHz */
    ARCH_REGISTER_BITS = 5,
    ARCH_LINK_REGISTER = UNWIND_LR,
    ARCH_CFI_SIGNING_OPCODE = 0x2d, /* DW_CFA_AARCH64_negate_ra_state */
    ARCH_CALL_PUSH_BYTES = 0,
    ARCH_STACK_ALIGNMENT = 16,
    ARCH_RED_ZONE = 0,
    ARCH_MIN_SIGNAL_STACK = 5120,
    ARCH_SYSCALL_ARGUMENTS = 6,
    ARCH_SIGACTION_FLAGS = 0,
    ARCH_CONTEXT_FLAGS = SA_SIGINFO,
    ARCH_SIGNAL_CONTEXT_OFFSET = sizeof(siginfo_t),
    ARCH_CONTEXT_REGISTER_BYTES = offsetof(mcontext_t, pstate),

    /* Sizes of code, in bytes. */
    ARCH_CODE_ALIGNMENT = 4,
    ARCH_MAX_INSTRUCTION = 4,
    ARCH_PROGRAM_ENTRY_BYTES = 64,
    ARCH_LOADER_ENTRY_BYTES = 96,
    ARCH_CODE_BEFORE = 4,
    ARCH_CODE_AFTER = 12,
    ARCH_PROLOGUE_BYTES = 32,
    ARCH_PLT_HEADER_BYTES = 20,
    ARCH_SPIN_LOOP_BYTES = 32,
    ARCH_OPERAND_SCAN_BYTES = 192,
};

#endif
