#include "preload/unwind/rules/code.h"

#include <elf.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/auxv.h>
#include <ucontext.h>

#include "preload/common/compiler.h"

enum {
    PREFIX_HIGH_REGISTER = 0x41,
    OPCODE_PUSH = 0x50, /* plus the register */
    OPCODE_PUSH_RBP = 0x55,
    OPCODE_NOP = 0x90,
    OPCODE_RETURN = 0xc3,
    OPCODE_TRAP = 0xcc,
    OPCODE_CALL = 0xe8,
    OPCODE_JUMP = 0xe9,
    OPCODE_SHORT_JUMP = 0xeb,
    OPCODE_GROUP_5 = 0xff,
    GROUP_5_CALL = 2,
    DIRECT_CALL_SIZE = 5,
    LONGEST_CALL = 7, /* without prefixes */
    PROGRAM_ENTRY_SIZE = 48,
    LOADER_ENTRY_SIZE = 96,
    MAX_STUBS = 3,
};

static const uint8_t landing[] = {0xf3, 0x0f, 0x1e, 0xfa}; /* endbr64 */

static size_t skip_landing(const uint8_t *code)
{
    return memcmp(code, landing, sizeof(landing)) ? 0 : sizeof(landing);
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

bool code_follows_call(struct memory_reader *reader, uintptr_t address, uintptr_t *target)
{
    uint8_t code[LONGEST_CALL + 1] = {0};
    /* The call may be the first thing in its mapping. */
    size_t size = LONGEST_CALL;
    while (size &&
           memory_reader_copy(reader, address - size, size, code + LONGEST_CALL - size) != size)
        size--;
    *target = 0;
    for (size = 2; size <= LONGEST_CALL; size++)
        if (indirect_call_size(code + LONGEST_CALL - size) == size)
            return true;
    int32_t distance;
    memcpy(&distance, code + LONGEST_CALL - sizeof(distance), sizeof(distance));
    *target = address + distance;
    return code[LONGEST_CALL - DIRECT_CALL_SIZE] == OPCODE_CALL;
}

bool code_may_start_function(struct memory_reader *reader, uintptr_t address)
{
    uint8_t code[DIRECT_CALL_SIZE];
    if (memory_reader_copy(reader, address - sizeof(code), sizeof(code), code) != sizeof(code))
        return false;
    uint8_t last = code[sizeof(code) - 1];
    /* Without optimisation, functions are not aligned, and each begins with push %rbp. */
    if (address % 16) {
        uint8_t first = 0;
        memory_reader_copy(reader, address, 1, &first);
        return last == OPCODE_RETURN || (code[0] == OPCODE_CALL && first == OPCODE_PUSH_RBP);
    }
    /* Every long nop ends in a zero. */
    return last == 0 || last == OPCODE_NOP || last == OPCODE_RETURN || last == OPCODE_TRAP ||
           code[0] == OPCODE_CALL || code[0] == OPCODE_JUMP ||
           code[sizeof(code) - 2] == OPCODE_SHORT_JUMP;
}

bool code_makes_frame(struct memory_reader *reader, uintptr_t function, uintptr_t address)
{
    /* sub $BYTE, %rsp and sub $WORD, %rsp */
    static const uint8_t small[] = {0x48, 0x83, 0xec}, large[] = {0x48, 0x81, 0xec};
    uint8_t code[32] = {0};
    memory_reader_copy(reader, function, MIN(sizeof(code), address - function), code);
    size_t first = skip_landing(code);
    first += code[first] == PREFIX_HIGH_REGISTER;
    return (code[first] & ~7) == OPCODE_PUSH || memmem(code, sizeof(code), small, sizeof(small)) ||
           memmem(code, sizeof(code), large, sizeof(large));
}

uintptr_t code_follow_stubs(struct memory_reader *reader, uintptr_t address)
{
    static const uint8_t bounds_prefix = 0xf2;
    static const uint8_t jump[] = {OPCODE_GROUP_5, 0x25};
    for (int i = 0; i < MAX_STUBS; i++) {
        int32_t distance;
        uint8_t code[sizeof(landing) + 1 + sizeof(jump) + sizeof(distance)] = {0};
        memory_reader_copy(reader, address, sizeof(code), code);
        size_t at = skip_landing(code);
        at += code[at] == bounds_prefix;
        memcpy(&distance, code + at + sizeof(jump), sizeof(distance));
        if (memcmp(code + at, jump, sizeof(jump)) != 0 ||
            !memory_reader_word(reader, address + at + sizeof(jump) + sizeof(distance) + distance,
                                &address))
            break;
    }
    return address;
}

bool code_returns_from_signal(struct memory_reader *reader, uintptr_t address)
{
    /* mov $15, %rax or %eax; syscall */
    static const uint8_t wide[] = {0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05};
    static const uint8_t narrow[] = {0xb8, 0x0f, 0, 0, 0, 0x0f, 0x05};
    uint8_t code[sizeof(wide)] = {0};
    memory_reader_copy(reader, address, sizeof(code), code);
    return memcmp(code, wide, sizeof(wide)) == 0 || memcmp(code, narrow, sizeof(narrow)) == 0;
}

/* glibc does not export the address, but shows it in any context that it makes. */
static uintptr_t find_context_end(void)
{
    uintptr_t stack[16];
    ucontext_t context = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof(stack)}};
    makecontext(&context, NULL, 0);
    return *(const uintptr_t *)context.uc_mcontext.gregs[REG_RSP];
}

bool code_ends_context(uintptr_t address)
{
    static _Atomic uintptr_t context_end;
    if (!atomic_load(&context_end))
        atomic_store(&context_end, find_context_end());
    return address == atomic_load(&context_end);
}

bool code_ends_thread(struct memory_reader *reader, uintptr_t address)
{
    /* mov %rax, %rdi; mov $SYS_exit, %eax; syscall */
    static const uint8_t exit_call[] = {0x48, 0x89, 0xc7, 0xb8, 0x3c, 0, 0, 0, 0x0f, 0x05};
    uint8_t bytes[sizeof(exit_call)];
    return memory_reader_copy(reader, address, sizeof(bytes), bytes) == sizeof(bytes) &&
           memcmp(bytes, exit_call, sizeof(bytes)) == 0;
}

bool code_is_entry(struct memory_reader *reader, uintptr_t address)
{
    uintptr_t loader = getauxval(AT_BASE);
    uint64_t entry;
    return address - getauxval(AT_ENTRY) < PROGRAM_ENTRY_SIZE ||
           (memory_reader_word(reader, loader + offsetof(Elf64_Ehdr, e_entry), &entry) &&
            address - (loader + entry) < LOADER_ENTRY_SIZE);
}

uint16_t code_checksum(struct memory_reader *reader, uintptr_t address)
{
    /* An aligned block lies in one page, so it can be read if the address can. */
    uint64_t words[8] = {0}, sum = 0;
    memory_reader_copy(reader, address - address % sizeof(words), sizeof(words), words);
    for (size_t i = 0; i < sizeof(words) / sizeof(*words); i++)
        sum = hash_add(sum, words[i]);
    return (uint16_t)(sum >> 48);
}
