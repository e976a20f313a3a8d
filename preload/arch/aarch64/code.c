/* Recognises short sequences of aarch64 code. */
#include <errno.h>
#include <string.h>
#include <sys/syscall.h>

#include "preload/arch/arch.h"
#include "preload/common/aarch64.h"

enum {
    WORD = AARCH64_INSTRUCTION_BYTES,
    /* An adrp and the load that uses it are at most this many instructions apart. */
    MAX_ADRP_DISTANCE = 32,
};

static uint32_t word_at(const void *code)
{
    uint32_t word;
    memcpy(&word, code, sizeof(word));
    return word;
}

/* `index` counts instructions from the window's address. */
static uint32_t word_of(const struct code_window *code, ptrdiff_t index)
{
    return word_at(code->bytes + ARCH_CODE_BEFORE + index * WORD);
}

static struct aarch64_transfer transfer_before(const struct code_window *code)
{
    return aarch64_decode_transfer(word_of(code, -1), code->address - WORD);
}

bool arch_code_follows_call(const struct code_window *code, uintptr_t *target)
{
    struct aarch64_transfer transfer = transfer_before(code);
    *target = transfer.target;
    return code->address % WORD == 0 && transfer.flow == AARCH64_CALL;
}

bool arch_code_may_start_function(const struct code_window *code)
{
    enum aarch64_flow flow = transfer_before(code).flow;
    return word_of(code, -1) == AARCH64_NOP || flow == AARCH64_RETURN || flow == AARCH64_JUMP ||
           flow == AARCH64_CALL || flow == AARCH64_TRAP;
}

/* mov x8, #NUMBER; svc #0 */
static bool makes_syscall(const struct code_window *code, ptrdiff_t index, uint32_t number)
{
    return word_of(code, index) == (0xd2800008 | number << 5) &&
           word_of(code, index + 1) == AARCH64_SVC;
}

bool arch_code_returns_from_signal(const struct code_window *code)
{
    return makes_syscall(code, 0, SYS_rt_sigreturn) || makes_syscall(code, -1, SYS_rt_sigreturn);
}

bool arch_finished_syscall(const ucontext_t *context, const struct code_window *code,
                           struct finished_syscall *call)
{
    const unsigned long long *registers = context->uc_mcontext.regs;
    *call = (struct finished_syscall){.number = (long)registers[8], .result = (long)registers[0]};
    for (int i = 0; i < ARCH_SYSCALL_ARGUMENTS; i++)
        call->arguments[i] = (long)registers[i];
    return word_of(code, -1) == AARCH64_SVC;
}

bool arch_code_ends_thread(const struct code_window *code)
{
    return makes_syscall(code, 0, SYS_exit);
}

int arch_code_plt_header_push(const struct code_window *code)
{
    /* stp x16, x30, [sp, #-16]! */
    return word_of(code, 0) == 0xa9bf7bf0 && aarch64_is_adrp(word_of(code, 1)) ? 16 : 0;
}

uintptr_t arch_code_stub_slot(const struct code_window *code)
{
    const uint8_t x16 = 16; /* which the ABI reserves for such stubs */
    ptrdiff_t first = word_of(code, 0) == AARCH64_BTI_C;
    uint32_t adrp = word_of(code, first);
    if (aarch64_register(adrp, 0) != x16)
        return 0;
    return aarch64_loaded_slot(adrp, code->address + first * WORD, word_of(code, first + 1));
}

bool arch_code_makes_frame(const uint8_t start[ARCH_PROLOGUE_BYTES])
{
    for (size_t at = 0; at < ARCH_PROLOGUE_BYTES; at += WORD)
        if (aarch64_written_registers(word_at(start + at)) & aarch64_register_bit(AARCH64_SP))
            return true;
    return false;
}

static uintptr_t stub_slot_in(struct address_range segment, uintptr_t stub)
{
    struct code_window code = {.address = stub};
    if (stub && address_range_holds(segment, stub))
        memcpy(code.bytes + ARCH_CODE_BEFORE, (const void *)stub,
               MIN(ARCH_CODE_AFTER, segment.end - stub));
    return arch_code_stub_slot(&code);
}

/* Under -fno-plt the function loads the slot itself. */
static bool begins_load_of(struct address_range function, uintptr_t at, uintptr_t slot)
{
    uint32_t adrp = word_at((const void *)at);
    uintptr_t end = MIN(function.end, at + (uintptr_t)MAX_ADRP_DISTANCE * WORD);
    for (uintptr_t load = at; aarch64_is_adrp(adrp) && load + WORD <= end; load += WORD)
        if (aarch64_loaded_slot(adrp, at, word_at((const void *)load)) == slot)
            return true;
    return false;
}

bool arch_function_uses_slot(struct address_range function, struct address_range segment,
                             uintptr_t slot)
{
    for (uintptr_t at = function.start; at + WORD <= function.end; at += WORD) {
        struct aarch64_transfer transfer = aarch64_decode_transfer(word_at((const void *)at), at);
        if ((transfer.flow == AARCH64_CALL && stub_slot_in(segment, transfer.target) == slot) ||
            begins_load_of(function, at, slot))
            return true;
    }
    return false;
}

/*
 * The PC follows the svc, or is at it if the call is to be restarted. Code may be execute-only, so
 * the kernel reads it first, as in page_is_readable().
 */
bool aarch64_is_at_syscall(uintptr_t pc)
{
    const uint32_t *before = (const uint32_t *)(pc - WORD);
    return arch_syscall(SYS_rt_sigprocmask, -1, (long)before, 0, sizeof(uint64_t), 0, 0) ==
               -EINVAL &&
           pc % WORD == 0 && (before[0] == AARCH64_SVC || before[1] == AARCH64_SVC);
}

/* glibc keeps the guard private, but stores the exclusive or of it and a known sp in a jmp_buf. */
uintptr_t aarch64_pointer_guard(void)
{
    const int sp_slot = 13;
    jmp_buf here;
    _setjmp(here);
    return here->__jmpbuf[sp_slot] ^ arch_sp();
}

bool arch_code_may_spin(const uint8_t code[2 * ARCH_SPIN_LOOP_BYTES])
{
    const uint32_t yield = 0xd503203f, wfe = 0xd503205f, isb = 0xd5033fdf;
    const uint64_t middle = ARCH_SPIN_LOOP_BYTES;
    for (uint64_t at = 0; at < 2 * middle; at += WORD) {
        uint32_t word = word_at(code + at);
        if (word == yield || word == wfe || word == isb)
            return true;
        struct aarch64_transfer transfer = aarch64_decode_transfer(word, at);
        bool jumps = transfer.flow == AARCH64_BRANCH || transfer.flow == AARCH64_JUMP;
        if (jumps && at >= middle && transfer.target <= middle &&
            at - transfer.target < ARCH_SPIN_LOOP_BYTES)
            return true;
    }
    return false;
}
