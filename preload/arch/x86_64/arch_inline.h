/* The inline functions of x86-64. Included by arch.h alone, which describes them. */
#ifndef PROFINJ_ARCH_X86_64_ARCH_INLINE_H
#define PROFINJ_ARCH_X86_64_ARCH_INLINE_H

static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    long result;
    __asm__ volatile("syscall"
                     : "=a"(result)
                     : "a"(number), "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return result;
}

static ALWAYS_INLINE uint64_t arch_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

static ALWAYS_INLINE uint64_t arch_cycles_ordered(void)
{
    unsigned cpu;
    return __builtin_ia32_rdtscp(&cpu);
}

static ALWAYS_INLINE void arch_serialize(void)
{
    __builtin_ia32_lfence();
}

static inline uint64_t arch_read_pmu_counter(uint32_t index)
{
    return __builtin_ia32_rdpmc((int)index);
}

static inline void arch_copy_bytes(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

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

/* glibc mangles it with the pointer guard of the thread's control block, and a rotation. */
static inline uintptr_t arch_jmp_buf_sp(const struct __jmp_buf_tag *target)
{
    const int slot = 6, rotation = 17;
    uintptr_t guard, mangled = target->__jmpbuf[slot];
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (mangled >> rotation | mangled << (64 - rotation)) ^ guard;
}

static ALWAYS_INLINE bool arch_multiple_threads(void)
{
    int flag;
    __asm__ volatile("mov %%fs:0x18, %0" : "=r"(flag));
    return flag;
}

static inline uintptr_t arch_context_return_address(const ucontext_t *context)
{
    return *(const uintptr_t *)arch_context_sp(context);
}

static inline void *arch_resolve_ifunc(void *resolver)
{
    return ((void *(*)(void))resolver)();
}

static inline enum relocation_kind arch_relocation_kind(uint32_t type)
{
    if (type == R_X86_64_RELATIVE)
        return RELOCATION_RELATIVE;
    if (type == R_X86_64_GLOB_DAT)
        return RELOCATION_GOT;
    if (type == R_X86_64_64 || type == R_X86_64_JUMP_SLOT)
        return RELOCATION_SYMBOL;
    if (type == R_X86_64_NONE || type == R_X86_64_DTPMOD64 || type == R_X86_64_DTPOFF64)
        return RELOCATION_IGNORED;
    return RELOCATION_UNSUPPORTED;
}

static ALWAYS_INLINE uintptr_t arch_strip_signature(uintptr_t address)
{
    return address;
}

/* A function that uses this thereby gets a frame pointer. */
#define THIS_CALLER()                                            \
    ((struct caller){(uintptr_t)__builtin_return_address(0),     \
                     (uintptr_t)__builtin_frame_address(0) + 16, \
                     *(const uintptr_t *)__builtin_frame_address(0)})

static ALWAYS_INLINE uintptr_t arch_sp(void)
{
    uintptr_t sp;
    __asm__("mov %%rsp, %0" : "=r"(sp));
    return sp;
}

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
    registers->known = ARCH_CALL_PRESERVED;
    registers->after_call = false;
}

static inline void arch_registers_of_context(const ucontext_t *context,
                                             struct unwind_registers *registers)
{
    static const uint8_t slots[UNWIND_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    for (int i = 0; i < UNWIND_REGISTER_COUNT; i++)
        registers->value[i] = (uint64_t)context->uc_mcontext.gregs[slots[i]];
    registers->known = REGISTER_BIT(UNWIND_REGISTER_COUNT) - 1;
    registers->after_call = false;
}

static inline void arch_registers_of_blocked_thread(uint64_t sp, uint64_t pc,
                                                    const uint64_t *arguments,
                                                    struct unwind_registers *registers)
{
    static const uint8_t order[ARCH_SYSCALL_ARGUMENTS] = {UNWIND_RDI, UNWIND_RSI, UNWIND_RDX,
                                                          UNWIND_R10, UNWIND_R8,  UNWIND_R9};
    const int syscall_bytes = 2;
    *registers = (struct unwind_registers){.known = 1 << UNWIND_SP | 1 << UNWIND_PC};
    registers->value[UNWIND_SP] = sp;
    registers->value[UNWIND_PC] = arguments ? pc - syscall_bytes : pc;
    for (int i = 0; arguments && i < ARCH_SYSCALL_ARGUMENTS; i++) {
        registers->value[order[i]] = arguments[i];
        registers->known |= REGISTER_BIT(order[i]);
    }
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

/* For this folder alone: instructions number the first eight registers in another order. */
static inline unsigned x86_64_register_of_encoding(unsigned number)
{
    static const uint8_t low[] = {UNWIND_RAX, UNWIND_RCX, UNWIND_RDX, UNWIND_RBX,
                                  UNWIND_SP,  UNWIND_FP,  UNWIND_RSI, UNWIND_RDI};
    return number < COUNT_OF(low) ? low[number] : number;
}

#endif
