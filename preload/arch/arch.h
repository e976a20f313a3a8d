/* What the library needs of the processor. May be used anywhere. */
#ifndef PROFINJ_ARCH_ARCH_H
#define PROFINJ_ARCH_ARCH_H

#include <elf.h>
#include <setjmp.h>
#include <signal.h>

#include "preload/arch/x86_64/registers.h"
#include "preload/common/compiler.h"

enum {
    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_RELOCATION_OF_SLOT = R_X86_64_GLOB_DAT,
    ARCH_RED_ZONE = 128,
    ARCH_BREAKPOINTS = 4,
};

static ALWAYS_INLINE uint64_t arch_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

static ALWAYS_INLINE uint64_t arch_cycles_ordered(void)
{
    unsigned cpu;
    return __builtin_ia32_rdtscp(&cpu);
}

/* No later instruction starts until all earlier ones have finished. */
static ALWAYS_INLINE void arch_serialize(void)
{
    __builtin_ia32_lfence();
}

static inline uint64_t arch_read_pmu_counter(uint32_t index)
{
    return __builtin_ia32_rdpmc((int)index);
}

static ALWAYS_INLINE uintptr_t arch_sp(void)
{
    uintptr_t sp;
    __asm__("mov %%rsp, %0" : "=r"(sp));
    return sp;
}

/* glibc scrambles it with the pointer guard of the thread's control block, and a rotation. */
static inline uintptr_t arch_jmp_buf_sp(const struct __jmp_buf_tag *target)
{
    const int slot = 6;
    const int rotation = 17;
    uintptr_t guard;
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    uintptr_t scrambled = target->__jmpbuf[slot];
    return (scrambled >> rotation | scrambled << (64 - rotation)) ^ guard;
}

/* The flag `multiple_threads` of the thread's control block, which pthread_create sets. */
static ALWAYS_INLINE bool arch_multiple_threads(void)
{
    int flag;
    __asm__ volatile("mov %%fs:0x18, %0" : "=r"(flag));
    return flag;
}

static inline uintptr_t arch_context_pc(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RIP];
}

static inline uintptr_t arch_context_sp(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RSP];
}

/* The syscall instruction leaves its return address in rcx, and the flags in r11. */
static inline bool arch_context_in_syscall(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    greg_t distance = registers[REG_RCX] - registers[REG_RIP];
    return (distance == 0 || distance == 2) && registers[REG_R11] == registers[REG_EFL];
}

/* The frame that called a hook. */
struct caller {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t frame_pointer;
};

/* The caller of the function that this stands in, which thereby gets a frame pointer. */
#define THIS_CALLER()                                            \
    ((struct caller){(uintptr_t)__builtin_return_address(0),     \
                     (uintptr_t)__builtin_frame_address(0) + 16, \
                     *(const uintptr_t *)__builtin_frame_address(0)})

static ALWAYS_INLINE void arch_registers_of_caller(const struct caller *caller,
                                                   struct unwind_registers *registers)
{
    registers->value[UNWIND_PC] = caller->pc;
    registers->value[UNWIND_SP] = caller->sp;
    registers->value[UNWIND_FP] = caller->frame_pointer;
    registers->known = 1 << UNWIND_PC | 1 << UNWIND_SP | 1 << UNWIND_FP;
    registers->after_call = true;
}

/* The registers of the function that this is inlined into. They hold until it returns. */
static ALWAYS_INLINE void arch_registers_here(struct unwind_registers *registers)
{
    uint64_t *value = registers->value;
    __asm__ volatile("mov %%rbx, %0; mov %%rbp, %1; mov %%rsp, %2; mov %%r12, %3; mov %%r13, %4;"
                     "mov %%r14, %5; mov %%r15, %6; lea 0(%%rip), %%rax; mov %%rax, %7"
                     : "=m"(value[UNWIND_RBX]), "=m"(value[UNWIND_FP]), "=m"(value[UNWIND_SP]),
                       "=m"(value[UNWIND_R12]), "=m"(value[UNWIND_R13]), "=m"(value[UNWIND_R14]),
                       "=m"(value[UNWIND_R15]), "=m"(value[UNWIND_PC])
                     :
                     : "rax");
    registers->known = UNWIND_CALL_KNOWN;
    registers->after_call = false;
}

/* Calls a function with the stack pointer at `top`, which is aligned to 16 bytes. */
void arch_call_on_stack(void *argument, void (*function)(void *), void *top);

/* For the allocator's hooks, where each instruction shows. Compilers make two or three of these. */
static ALWAYS_INLINE bool arch_subtract_borrows(uint64_t *counter, uint64_t amount)
{
    bool borrows;
    __asm__("subq %2, %0" : "+m"(*counter), "=@ccc"(borrows) : "r"(amount));
    return borrows;
}

static ALWAYS_INLINE bool arch_byte_is_set(const _Atomic uint8_t *byte)
{
    bool is_set;
    __asm__ volatile("cmpb $0, %1" : "=@ccne"(is_set) : "m"(*(const uint8_t *)byte));
    return is_set;
}

#endif
