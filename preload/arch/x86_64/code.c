/* Recognises short sequences of x86-64 code by their bytes. */
#include <string.h>

#include "preload/arch/arch.h"

enum {
    PREFIX_HIGH_REGISTER = 0x41,
    PREFIX_BND = 0xf2,
    PREFIX_REPEAT = 0xf3, /* makes a nop a pause */
    OPCODE_PUSH = 0x50,   /* plus the register */
    OPCODE_PUSH_RBP = 0x55,
    OPCODE_SHORT_BRANCH = 0x70, /* plus the condition */
    OPCODE_LOAD = 0x8b,
    OPCODE_NOP = 0x90,
    OPCODE_RETURN = 0xc3,
    OPCODE_TRAP = 0xcc,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_GROUP_5 = 0xff,
    GROUP_5_CALL = 2,
    MODRM_JUMP_RIP_RELATIVE = 0x25,
    DIRECT_CALL_SIZE = 5,
    RIP_RELATIVE_SIZE = 6, /* an opcode, a ModRM byte and a displacement */
    LONGEST_CALL = 7,      /* without prefixes */
};

static size_t endbr64_size(const uint8_t *code)
{
    static const uint8_t endbr64[] = {0xf3, 0x0f, 0x1e, 0xfa};
    return memcmp(code, endbr64, sizeof(endbr64)) ? 0 : sizeof(endbr64);
}

/* Where an instruction points whose last 4 bytes, before `end`, count from the address `next`. */
static uintptr_t relative_target(const uint8_t *end, uintptr_t next)
{
    int32_t displacement;
    memcpy(&displacement, end - sizeof(displacement), sizeof(displacement));
    return next + displacement;
}

/* The size of the indirect call that starts at `code`, or 0. */
static size_t indirect_call_size(const uint8_t *code)
{
    unsigned mode = code[1] >> 6, operation = code[1] >> 3 & 7, memory = code[1] & 7;
    if (code[0] != OPCODE_GROUP_5 || operation != GROUP_5_CALL)
        return 0;
    if (mode == 3)
        return 2;
    bool has_index = memory == 4;
    bool absolute = mode == 0 && (has_index ? code[2] & 7 : memory) == 5;
    return 2 + has_index + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

bool arch_code_follows_call(const struct code_window *code, uintptr_t *target)
{
    const uint8_t *at = code->bytes + ARCH_CODE_BEFORE;
    *target = 0;
    for (size_t size = 2; size <= LONGEST_CALL; size++)
        if (indirect_call_size(at - size) == size)
            return true;
    *target = relative_target(at, code->address);
    return at[-DIRECT_CALL_SIZE] == OPCODE_CALL;
}

bool arch_code_may_start_function(const struct code_window *code)
{
    const uint8_t *at = code->bytes + ARCH_CODE_BEFORE;
    bool follows_call = at[-DIRECT_CALL_SIZE] == OPCODE_CALL;
    /* Without optimisation, functions are not aligned, and each begins with push %rbp. */
    if (code->address % 16)
        return at[-1] == OPCODE_RETURN || (follows_call && at[0] == OPCODE_PUSH_RBP);
    /* Every long nop ends in a zero. */
    return at[-1] == 0 || at[-1] == OPCODE_NOP || at[-1] == OPCODE_RETURN ||
           at[-1] == OPCODE_TRAP || follows_call || at[-DIRECT_CALL_SIZE] == OPCODE_JUMP ||
           at[-2] == OPCODE_SHORT_JUMP;
}

bool arch_code_returns_from_signal(const struct code_window *code)
{
    /* mov $15, %rax or %eax; syscall */
    static const uint8_t wide[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    static const uint8_t narrow[] = {0xb8, 0x0f, 0, 0, 0, 0x0f, 0x05};
    const uint8_t *at = code->bytes + ARCH_CODE_BEFORE;
    return memcmp(at, wide, sizeof(wide)) == 0 || memcmp(at, narrow, sizeof(narrow)) == 0;
}

bool arch_code_ends_thread(const struct code_window *code)
{
    /* mov %rax, %rdi; mov $SYS_exit, %eax; syscall */
    static const uint8_t exit_call[] = {0x48, 0x89, 0xc7, 0xb8, 0x3c, 0, 0, 0, 0x0f, 0x05};
    return memcmp(code->bytes + ARCH_CODE_BEFORE, exit_call, sizeof(exit_call)) == 0;
}

int arch_code_plt_header_push(const struct code_window *code)
{
    (void)code;
    return 0;
}

uintptr_t arch_code_stub_slot(const struct code_window *code)
{
    const uint8_t *at = code->bytes + ARCH_CODE_BEFORE;
    size_t jump = endbr64_size(at);
    jump += at[jump] == PREFIX_BND;
    if (at[jump] != OPCODE_GROUP_5 || at[jump + 1] != MODRM_JUMP_RIP_RELATIVE)
        return 0;
    return relative_target(at + jump + RIP_RELATIVE_SIZE, code->address + jump + RIP_RELATIVE_SIZE);
}

bool arch_code_makes_frame(const uint8_t start[ARCH_PROLOGUE_BYTES])
{
    /* sub $BYTE, %rsp and sub $WORD, %rsp */
    static const uint8_t small[] = {0x48, 0x83, 0xec}, large[] = {0x48, 0x81, 0xec};
    size_t first = endbr64_size(start);
    first += start[first] == PREFIX_HIGH_REGISTER;
    return (start[first] & ~7) == OPCODE_PUSH ||
           memmem(start, ARCH_PROLOGUE_BYTES, small, sizeof(small)) ||
           memmem(start, ARCH_PROLOGUE_BYTES, large, sizeof(large));
}

/* The target of the instruction of `size` bytes at `at`, or 0 if it would leave the segment. */
static uintptr_t target_in(struct address_range segment, uintptr_t at, size_t size)
{
    return at + size <= segment.end ? relative_target((const uint8_t *)at + size, at + size) : 0;
}

static uintptr_t stub_slot_in(struct address_range segment, uintptr_t stub)
{
    struct code_window code = {.address = stub};
    if (stub && address_range_holds(segment, stub))
        memcpy(code.bytes + ARCH_CODE_BEFORE, (const void *)stub,
               MIN(ARCH_CODE_AFTER, segment.end - stub));
    return arch_code_stub_slot(&code);
}

/* Tries every byte as an opcode: a false match would need the exact distance to the slot. */
bool arch_function_uses_slot(struct address_range function, struct address_range segment,
                             uintptr_t slot)
{
    for (uintptr_t at = function.start; at < function.end; at++) {
        uint8_t opcode = *(const uint8_t *)at;
        if (opcode == OPCODE_CALL &&
            stub_slot_in(segment, target_in(segment, at, DIRECT_CALL_SIZE)) == slot)
            return true;
        /* Under -fno-plt: a call through the slot, or a load of it into any register. */
        if ((opcode == OPCODE_GROUP_5 || opcode == OPCODE_LOAD) &&
            target_in(segment, at, RIP_RELATIVE_SIZE) == slot)
            return true;
    }
    return false;
}

/* Every byte is tried as an opcode. */
bool arch_code_may_spin(const uint8_t code[2 * ARCH_SPIN_LOOP_BYTES])
{
    const int middle = ARCH_SPIN_LOOP_BYTES;
    for (int at = 0; at + 1 < 2 * middle; at++) {
        if (code[at] == PREFIX_REPEAT && code[at + 1] == OPCODE_NOP)
            return true;
        bool jumps = (code[at] & 0xf0) == OPCODE_SHORT_BRANCH || code[at] == OPCODE_SHORT_JUMP;
        int length = -(int8_t)code[at + 1];
        if (jumps && at >= middle && at + 2 - length <= middle && length <= ARCH_SPIN_LOOP_BYTES)
            return true;
    }
    return false;
}
