/* The inline functions of aarch64. Included by arch.h alone, which describes them. */
#ifndef PROFINJ_ARCH_AARCH64_ARCH_INLINE_H
#define PROFINJ_ARCH_AARCH64_ARCH_INLINE_H

#include <stdatomic.h>
#include <sys/auxv.h>

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long x8 __asm__("x8") = number;
    register long x0 __asm__("x0") = a;
    register long x1 __asm__("x1") = b;
    register long x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d;
    register long x4 __asm__("x4") = e;
    register long x5 __asm__("x5") = f;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

/* Without the barrier, the processor may read the counter any number of instructions early. */
static ALWAYS_INLINE uint64_t arch_cycles(void)
{
    uint64_t count;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(count) : : "memory");
    return count;
}

/*
 * One count can last 40 ns, which is enough to hand a new block to a thread that frees it. So this
 * returns only once the counter has moved on, and whatever follows has a later time.
 */
static ALWAYS_INLINE uint64_t arch_cycles_ordered(void)
{
    __asm__ volatile("dsb ishld" : : : "memory");
    uint64_t count = arch_cycles();
    while (arch_cycles() == count) {
    }
    return count;
}

static ALWAYS_INLINE void arch_serialize(void)
{
    __asm__ volatile("isb" : : : "memory");
}

static inline uint64_t arch_read_pmu_counter(uint32_t index)
{
    (void)index;
    return 0; /* not called, by ARCH_READS_PMU */
}

static inline void arch_copy_bytes(void *to, const void *from, size_t size)
{
    for (size_t i = 0; i < size; i++)
        ((char *)to)[i] = ((const volatile char *)from)[i];
}

static ALWAYS_INLINE bool arch_subtract_borrows(uint64_t *counter, uint64_t amount)
{
    return __builtin_sub_overflow(*counter, amount, counter);
}

static ALWAYS_INLINE bool arch_byte_is_set(const _Atomic uint8_t *byte)
{
    /* Relaxed: the program itself orders a block's free after its allocation. */
    return atomic_load_explicit(byte, memory_order_relaxed);
}

uintptr_t aarch64_pointer_guard(void);

static inline uintptr_t arch_jmp_buf_sp(const struct __jmp_buf_tag *target)
{
    const int slot = 13;
    return target->__jmpbuf[slot] ^ aarch64_pointer_guard();
}

/* The flag has no fixed place here, so this gives the answer that is always safe. */
static ALWAYS_INLINE bool arch_multiple_threads(void)
{
    return true;
}

static inline uintptr_t arch_context_return_address(const ucontext_t *context)
{
    return context->uc_mcontext.regs[UNWIND_LR];
}

/* As <sys/ifunc.h> describes, which came with glibc 2.30. Older resolvers ignore the additions. */
static inline void *arch_resolve_ifunc(void *resolver)
{
    const uint64_t has_details = UINT64_C(1) << 62;
    const uint64_t details[] = {sizeof(uint64_t[3]), getauxval(AT_HWCAP), getauxval(AT_HWCAP2)};
    return ((void *(*)(uint64_t, const void *))resolver)(details[1] | has_details, details);
}

static inline enum relocation_kind arch_relocation_kind(uint32_t type)
{
    if (type == R_AARCH64_RELATIVE)
        return RELOCATION_RELATIVE;
    if (type == R_AARCH64_GLOB_DAT)
        return RELOCATION_GOT;
    if (type == R_AARCH64_ABS64 || type == R_AARCH64_JUMP_SLOT)
        return RELOCATION_SYMBOL;
    if (type == R_AARCH64_NONE || type == R_AARCH64_TLS_DTPMOD || type == R_AARCH64_TLS_DTPREL ||
        type == R_AARCH64_TLSDESC)
        return RELOCATION_IGNORED;
    return RELOCATION_UNSUPPORTED;
}

/* xpaclri, which does nothing on a processor without pointer authentication. */
static ALWAYS_INLINE uintptr_t arch_strip_signature(uintptr_t address)
{
    register uintptr_t x30 __asm__("x30") = address;
    __asm__("hint #7" : "+r"(x30));
    return x30;
}

/* A function that uses this thereby gets a frame record, which may lie anywhere in its frame. */
#define THIS_CALLER()                                                              \
    ((struct caller){arch_strip_signature((uintptr_t)__builtin_return_address(0)), \
                     (uintptr_t)__builtin_dwarf_cfa(),                             \
                     *(const uintptr_t *)__builtin_frame_address(0)})

static ALWAYS_INLINE uintptr_t arch_sp(void)
{
    uintptr_t sp;
    __asm__("mov %0, sp" : "=r"(sp));
    return sp;
}

static ALWAYS_INLINE void arch_registers_here(struct unwind_registers *registers)
{
    __asm__ volatile("stp x19, x20, [%0]; stp x21, x22, [%0, 16]; stp x23, x24, [%0, 32];"
                     "stp x25, x26, [%0, 48]; stp x27, x28, [%0, 64]; str x29, [%0, 80];"
                     "mov x16, sp; adr x17, .; stp x16, x17, [%0, 96]"
                     :
                     : "r"(&registers->value[UNWIND_X19])
                     : "x16", "x17", "memory");
    registers->known = ARCH_CALL_PRESERVED;
    registers->after_call = false;
}

static inline void arch_registers_of_context(const ucontext_t *context,
                                             struct unwind_registers *registers)
{
    for (int i = 0; i < UNWIND_SP; i++)
        registers->value[i] = context->uc_mcontext.regs[i];
    registers->value[UNWIND_SP] = context->uc_mcontext.sp;
    registers->value[UNWIND_PC] = context->uc_mcontext.pc;
    registers->known = REGISTER_BIT(UNWIND_REGISTER_COUNT) - 1;
    registers->after_call = false;
}

static inline void arch_registers_of_blocked_thread(uint64_t sp, uint64_t pc,
                                                    const uint64_t *arguments,
                                                    struct unwind_registers *registers)
{
    *registers =
        (struct unwind_registers){.known = REGISTER_BIT(UNWIND_SP) | REGISTER_BIT(UNWIND_PC)};
    registers->value[UNWIND_SP] = sp;
    registers->value[UNWIND_PC] = arguments ? pc - ARCH_MAX_INSTRUCTION : pc;
    for (int i = 0; arguments && i < ARCH_SYSCALL_ARGUMENTS; i++) {
        registers->value[i] = arguments[i];
        registers->known |= REGISTER_BIT(i);
    }
}

static inline uintptr_t arch_context_pc(const ucontext_t *context)
{
    return context->uc_mcontext.pc;
}

static inline uintptr_t arch_context_sp(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

bool aarch64_is_at_syscall(uintptr_t pc);

/* A system call leaves no trace in the registers, so this looks at the code. */
static inline bool arch_context_in_syscall(const ucontext_t *context)
{
    return aarch64_is_at_syscall(arch_context_pc(context));
}

#endif
