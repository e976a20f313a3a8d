/*
 * Code cannot be decoded backwards, so every byte is tried as an opcode. A false match costs one
 * checked read, and the analyzer, which decodes properly, never asks for its address.
 */
#include "preload/sources/cpu/operands.h"

#include <sys/prctl.h>

#include "preload/sys/libc.h"
#include "preload/sys/memory.h"
#include "preload/sys/memory_reader.h"
#include "preload/sys/syscall.h"

enum {
    REACH = 112,    /* bytes of code on each side of the sample */
    MARGIN = 8,     /* for the prefixes before an opcode and the operand after it */
    MAX_READS = 20, /* each takes two system calls */
    LOWEST_DATA = 1 << 16,
    LARGEST_COUNT = 1 << 28,
    REX_BASE = 1,
    REX_INDEX = 2,
    REX_TARGET = 4,
    REX_WIDE = 8,
};

/* mov, movsxd, add, sub, cmp and imul with an operand in memory, and cmov. */
static bool reads_integer(const uint8_t *opcode)
{
    if (opcode[-1] == 0x0f && (*opcode == 0xaf || (*opcode & 0xf0) == 0x40))
        return true;
    return *opcode == 0x8b || *opcode == 0x63 || *opcode == 0x03 || *opcode == 0x2b ||
           *opcode == 0x3b || *opcode == 0x39 || *opcode == 0x69;
}

static unsigned register_number(unsigned number, bool is_extended)
{
    static const uint8_t low[] = {UNWIND_RAX, UNWIND_RCX, UNWIND_RDX, UNWIND_RBX,
                                  UNWIND_SP,  UNWIND_FP,  UNWIND_RSI, UNWIND_RDI};
    return is_extended ? UNWIND_R8 + number : low[number];
}

/* `position` is the address of the ModRM byte in the program. Returns 0 for a register. */
static uintptr_t operand_address(const struct unwind_registers *registers, uint8_t rex,
                                 const uint8_t *modrm, uintptr_t position)
{
    unsigned mode = *modrm >> 6;
    unsigned base = *modrm & 7;
    bool has_sib = base == 4;
    uintptr_t address = 0;
    if (mode == 3)
        return 0;
    if (has_sib) {
        unsigned index = modrm[1] >> 3 & 7;
        if (index != 4 || (rex & REX_INDEX))
            address = registers->value[register_number(index, rex & REX_INDEX)] << (modrm[1] >> 6);
        base = modrm[1] & 7;
    }
    const uint8_t *displacement = modrm + 1 + has_sib;
    int32_t wide;
    __builtin_memcpy(&wide, displacement, sizeof(wide));
    if (mode == 0 && base == 5)
        return (has_sib ? address : position + 1 + sizeof(wide)) + wide;
    address += registers->value[register_number(base, rex & REX_BASE)];
    return address + (mode == 2 ? wide : mode == 1 ? (int8_t)*displacement : 0);
}

/* Reading any other page would fault it in, or wake the program's userfaultfd. */
static bool is_resident(uintptr_t address)
{
    unsigned char state = 0;
    return SYSCALL(SYS_mincore, page_round_down(address), MIN_PAGE_BYTES, &state) == 0 &&
           (state & 1);
}

/* Anything but a count or a pointer is the program's data, and stays out of the dump. */
static bool read_word(struct memory_reader *reader, uintptr_t address, size_t size,
                      struct dump_word *word)
{
    *word = (struct dump_word){address, 0};
    if (!is_resident(address) || memory_reader_copy(reader, address, size, &word->value) != size)
        return false;
    int64_t number = size == 4 ? (int32_t)word->value : (int64_t)word->value;
    return (number > -LARGEST_COUNT && number < LARGEST_COUNT) ||
           (size == 8 && word->value >> 47 == 0);
}

/*
 * Another thread may unmap a page at any moment, so the kernel must do the copying. A seccomp
 * filter may kill for the call that does that, so under one there is no safe way.
 */
static bool start_reading(struct memory_reader *reader)
{
    memory_reader_init(reader);
    reader->pinned = libc_is_single_threaded();
    return reader->pinned || SYSCALL(SYS_prctl, PR_GET_SECCOMP) == 0;
}

struct scan {
    struct memory_reader reader;
    struct dump_word *words;
    size_t count;
    int reads;
};

static const struct dump_word *find_word(struct scan *scan, uintptr_t address, size_t size)
{
    for (size_t i = 0; i < scan->count; i++)
        if (scan->words[i].address == address)
            return &scan->words[i];
    if (address < LOWEST_DATA || address % size || scan->count == DUMP_MAX_WORDS ||
        scan->reads++ >= MAX_READS ||
        !read_word(&scan->reader, address, size, &scan->words[scan->count]))
        return NULL;
    return &scan->words[scan->count++];
}

/* With `runs`, a pointer that is loaded goes into its register, as it is about to. */
static void try_opcode(struct scan *scan, struct unwind_registers *registers, const uint8_t *opcode,
                       uintptr_t position, bool runs)
{
    if (!reads_integer(opcode))
        return;
    uint8_t prefix = opcode[-1] == 0x0f ? opcode[-2] : opcode[-1];
    uint8_t rex = (prefix & 0xf0) == 0x40 ? prefix : 0;
    size_t size = (rex & REX_WIDE) && *opcode != 0x63 ? 8 : 4;
    const struct dump_word *word =
        find_word(scan, operand_address(registers, rex, opcode + 1, position + 1), size);
    if (word && runs && *opcode == 0x8b && size == 8)
        registers->value[register_number(opcode[1] >> 3 & 7, rex & REX_TARGET)] = word->value;
}

size_t operands_read(const struct unwind_registers *registers,
                     struct dump_word words[DUMP_MAX_WORDS])
{
    uint8_t code[2 * (REACH + MARGIN)];
    uintptr_t pc = registers->value[UNWIND_PC];
    struct scan scan = {.words = words};
    if (!start_reading(&scan.reader) ||
        memory_reader_copy(&scan.reader, pc - REACH - MARGIN, sizeof(code), code) != sizeof(code))
        return 0;
    const uint8_t *middle = &code[REACH + MARGIN];
    struct unwind_registers now = *registers;
    struct unwind_registers ahead = *registers;
    for (int distance = 0; distance < REACH; distance++) {
        try_opcode(&scan, &now, middle - distance, pc - distance, false);
        try_opcode(&scan, &ahead, middle + distance, pc + distance, true);
    }
    return scan.count;
}
