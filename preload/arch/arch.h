/*
 * Everything that depends on the architecture. No other file outside arch/ names a register, an
 * instruction or a relocation type. All of it is safe in a signal handler.
 *
 * To port the library, add a folder named as meson's cpu_family(), with:
 *
 *   1. arch_constants.h: the registers, and each constant that the x86-64 one has.
 *   2. arch_inline.h: the static functions declared below, and THIS_CALLER().
 *   3. The other functions below, in files that its meson.build lists.
 *
 * Its meson.build also names the instruction decoder to embed, if it needs one.
 *
 * The unwinder also assumes 8-byte words, a stack that grows down, and a frame pointer that points
 * to the caller's frame pointer, with the return address above it. A call either pushes its return
 * address or puts it in the ARCH_LINK_REGISTER, which the callee may save anywhere in its frame.
 * `struct rule` must hold ARCH_RESTORED_REGISTERS in 24 bytes.
 */
#ifndef PROFINJ_ARCH_ARCH_H
#define PROFINJ_ARCH_ARCH_H

#include <setjmp.h>
#include <signal.h>
#include <stddef.h>

#include "arch_constants.h"
#include "preload/common/address_range.h"
#include "preload/common/compiler.h"

/* System calls, clocks and single instructions */

/* Returns the result, or a negated error number. Use it through SYSCALL(). */
static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f);

/*
 * The counter behind the kernel's ARCH_CLOCKSOURCE. The ordered read waits for earlier loads, and
 * its timestamp is below that of anything that another thread does because of a later store.
 */
static ALWAYS_INLINE uint64_t arch_cycles(void);
static ALWAYS_INLINE uint64_t arch_cycles_ordered(void);

/* No later instruction starts until all earlier ones have finished. */
static ALWAYS_INLINE void arch_serialize(void);

/* `index` is that of a perf event's control page, less one. Only if ARCH_READS_PMU. */
static inline uint64_t arch_read_pmu_counter(uint32_t index);

/* A memcpy that no sanitizer intercepts. */
static inline void arch_copy_bytes(void *to, const void *from, size_t size);

/* For the allocator's hooks, where each instruction counts and compilers emit two or three. */
static ALWAYS_INLINE bool arch_subtract_borrows(uint64_t *counter, uint64_t amount);
static ALWAYS_INLINE bool arch_byte_is_set(const _Atomic uint8_t *byte);

/* glibc's private data, and ELF */

/* The stack pointer that longjmp would restore. */
static inline uintptr_t arch_jmp_buf_sp(const struct __jmp_buf_tag *target);

/* The flag `multiple_threads` that pthread_create sets. Only for glibc before 2.32. */
static ALWAYS_INLINE bool arch_multiple_threads(void);

/* The return address that makecontext() has given a context's function. */
static inline uintptr_t arch_context_return_address(const ucontext_t *context);

/* Calls the resolver of an IFUNC with the arguments that the loader would give it. */
static inline void *arch_resolve_ifunc(void *resolver);

enum relocation_kind {
    RELOCATION_UNSUPPORTED,
    RELOCATION_IGNORED,  /* none, or thread-local storage */
    RELOCATION_RELATIVE, /* the load address plus the addend */
    RELOCATION_SYMBOL,   /* a symbol plus the addend, in data or in a slot of the PLT */
    RELOCATION_GOT,      /* the same, in any other slot of the GOT */
};

static inline enum relocation_kind arch_relocation_kind(uint32_t type);

/* Registers */

#define REGISTER_BIT(number) ((register_set)1 << (number))

enum {
    /* The link register is known only in an interrupted frame: any call overwrites it. */
    ARCH_HAS_LINK_REGISTER = (int)ARCH_LINK_REGISTER != (int)UNWIND_PC
};

/* Removes the pointer authentication code that a saved return address may carry. */
static ALWAYS_INLINE uintptr_t arch_strip_signature(uintptr_t address);

struct unwind_registers {
    uint64_t value[UNWIND_REGISTER_COUNT];
    register_set known; /* the values that are valid */
    bool after_call;    /* the PC is a return address, not an interrupted instruction */
};

/* The frame that called a hook. THIS_CALLER() in the hook gives it. */
struct caller {
    uintptr_t pc;
    uintptr_t sp;
    uintptr_t frame_pointer;
};

static ALWAYS_INLINE void arch_registers_of_caller(const struct caller *caller,
                                                   struct unwind_registers *registers)
{
    registers->value[UNWIND_PC] = caller->pc;
    registers->value[UNWIND_SP] = caller->sp;
    registers->value[UNWIND_FP] = caller->frame_pointer;
    registers->known = REGISTER_BIT(UNWIND_PC) | REGISTER_BIT(UNWIND_SP) | REGISTER_BIT(UNWIND_FP);
    registers->after_call = true;
}

static ALWAYS_INLINE uintptr_t arch_sp(void);

/* The registers of the function that this is inlined into. They are valid until it returns. */
static ALWAYS_INLINE void arch_registers_here(struct unwind_registers *registers);

static inline void arch_registers_of_context(const ucontext_t *context,
                                             struct unwind_registers *registers);

/* From the fields of /proc/PID/syscall. `arguments` is NULL outside a system call. */
static inline void arch_registers_of_blocked_thread(uint64_t sp, uint64_t pc,
                                                    const uint64_t *arguments,
                                                    struct unwind_registers *registers);

/* Calls a function with the stack pointer at `top`, which has the ARCH_STACK_ALIGNMENT. */
void arch_call_on_stack(void *argument, void (*function)(void *), void *top);

/* Signal frames */

static inline uintptr_t arch_context_pc(const ucontext_t *context);
static inline uintptr_t arch_context_sp(const ucontext_t *context);

/* Whether the signal interrupted a system call, or arrived on the return from one. */
static inline bool arch_context_in_syscall(const ucontext_t *context);

/* Whether the kernel itself entered the handler that has this caller. */
static inline bool arch_kernel_entered_handler(const struct caller *caller,
                                               const ucontext_t *context)
{
    return caller->sp + ARCH_SIGNAL_CONTEXT_OFFSET == (uintptr_t)context;
}

/* Moves a signal frame to end at `top`, unless it would reach below `floor`. Returns how far. */
intptr_t arch_move_signal_frame(ucontext_t *context, uintptr_t top, uintptr_t floor);

/*
 * Enters a handler as the kernel would, on the signal frame that holds `context`. `restorer` is the
 * return address that the kernel gave the library's own handler.
 */
_Noreturn void arch_enter_handler(int number, siginfo_t *info, ucontext_t *context, void *handler,
                                  bool sets_mask, uint64_t mask, uintptr_t restorer);

/* Patterns in machine code, which need no decoder */

/* A copy of the code on both sides of an address. Bytes that cannot be read are zero. */
struct code_window {
    uintptr_t address;
    uint8_t bytes[ARCH_CODE_BEFORE + ARCH_CODE_AFTER];
};

/* Whether a call can end just before the address. The target is 0 unless the call is direct. */
bool arch_code_follows_call(const struct code_window *code, uintptr_t *target);

/* Whether the bytes before the address look like the end of a function. */
bool arch_code_may_start_function(const struct code_window *code);

enum {
    SYSCALL_UNKNOWN = -1
};

struct finished_syscall {
    long number; /* or SYSCALL_UNKNOWN */
    long result;
    long arguments[ARCH_SYSCALL_ARGUMENTS]; /* the result may have replaced the first */
};

/* For a context that is in a system call, and the code before its PC. False if it will restart. */
bool arch_finished_syscall(const ucontext_t *context, const struct code_window *code,
                           struct finished_syscall *call);

/* Whether the code makes the rt_sigreturn system call. */
bool arch_code_returns_from_signal(const struct code_window *code);

/* Whether this is where a thread's first function returns to, in clone() or clone3(). */
bool arch_code_ends_thread(const struct code_window *code);

/*
 * If the PLT's header starts here, the bytes that it pushes for the lazy resolver to pop; else 0.
 * Its jump ends ARCH_PLT_HEADER_BYTES later. That is 0 where the linker gives the PLT a table.
 */
int arch_code_plt_header_push(const struct code_window *code);

/* The address of the pointer that a PLT stub or its like jumps through, or 0 for other code. */
uintptr_t arch_code_stub_slot(const struct code_window *code);

/* Whether a function's first bytes seem to make a stack frame. */
bool arch_code_makes_frame(const uint8_t start[ARCH_PROLOGUE_BYTES]);

/* Whether the middle of `code` may be in a very short loop, or near an instruction for spinning. */
bool arch_code_may_spin(const uint8_t code[2 * ARCH_SPIN_LOOP_BYTES]);

/* Whether a function uses a GOT slot, itself or through a stub. Reads its segment in place. */
bool arch_function_uses_slot(struct address_range function, struct address_range segment,
                             uintptr_t slot);

/* Gives the value of 4 or 8 bytes of the program's memory, or returns false. */
typedef bool operand_loader(void *argument, uintptr_t address, size_t size, uint64_t *value);

/*
 * Calls `load` for the integers that the instructions around a sample read, nearest first. It may
 * also ask for some that they do not read. The sample's PC is in the middle of `code`.
 */
void arch_scan_operands(const uint8_t code[ARCH_OPERAND_SCAN_BYTES],
                        const struct unwind_registers *registers, operand_loader *load,
                        void *argument);

/* Decoded instructions */

enum operation_kind {
    OPERATION_OTHER,        /* has no effect but for `clobbers` and `writeback` */
    OPERATION_ADD,          /* value = base + offset, which includes moves; no base counts as 0 */
    OPERATION_ADD_REGISTER, /* value = base + second * offset */
    OPERATION_LOAD,         /* value = [base + offset], and second = the next word */
    OPERATION_STORE,        /* [base + offset] = value, and the next word = second */
    OPERATION_SWAP,         /* exchanges value and base */
    OPERATION_PUSH,
    OPERATION_POP,
    OPERATION_LEAVE, /* moves the frame pointer to the stack pointer, and pops it */
    OPERATION_PADDING,
    OPERATION_LANDING, /* marks a target of indirect branches */
    /* The rest transfer control. */
    OPERATION_CALL,
    OPERATION_JUMP,
    OPERATION_BRANCH,
    OPERATION_COMPUTED_JUMP,
    OPERATION_TAIL_CALL, /* a jump through a global pointer */
    OPERATION_RETURN,    /* with a link register: to the address in `value` */
    OPERATION_STOP,      /* traps, or cannot be read */
};

enum {
    OPERAND_NONE = UNWIND_PC
};

/* What an instruction does to the general registers, the stack and the flow of control. */
struct operation {
    enum operation_kind kind;
    uint8_t value, base, second; /* general registers, or OPERAND_NONE */
    bool is_register_only;       /* it is known to access no memory */
    int32_t writeback;           /* is added to the base afterwards */
    register_set clobbers;
    int64_t offset;
    uintptr_t target; /* 0 unless it is in the instruction */
    uintptr_t next;
};

/* Called once, before arch_decode(). `find` looks up a name in the ARCH_DECODER_IMAGE. */
bool arch_decoder_prepare(void *(*find)(const char *name));

/* `bytes` is a copy of the code at `address`. Leaves `operation` alone if they are invalid. */
bool arch_decode(const uint8_t *bytes, size_t size, uintptr_t address, struct operation *operation);

#include "arch_inline.h"

#endif
