#include "preload/sources/cpu/operands.h"

#include <sys/prctl.h>

#include "preload/sys/libc.h"
#include "preload/sys/memory_reader.h"

enum {
    MAX_READS = 20, /* each takes two system calls */
    LOWEST_DATA = 1 << 16,
    LARGEST_COUNT = 1 << 28,
};

/* Reading a page that is not resident would fault it in, or wake the program's userfaultfd. */
static bool is_resident(uintptr_t address)
{
    unsigned char state = 0;
    return SYSCALL(SYS_mincore, page_round_down(address), page_size(), &state) == 0 && (state & 1);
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
           (size == 8 && word->value >> ARCH_ADDRESS_BITS == 0);
}

/*
 * Another thread may unmap a page at any moment, so the kernel must do the copying. A seccomp
 * filter may kill the process for that system call, so with threads and a filter nothing is read.
 */
static bool start_reading(struct memory_reader *reader)
{
    memory_reader_init(reader);
    reader->pages_stay_mapped = libc_is_single_threaded();
    return reader->pages_stay_mapped || SYSCALL(SYS_prctl, PR_GET_SECCOMP) == 0;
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

static bool load_operand(void *scan, uintptr_t address, size_t size, uint64_t *value)
{
    const struct dump_word *word = find_word(scan, address, size);
    *value = word ? word->value : 0;
    return word;
}

size_t operands_read(const struct unwind_registers *registers,
                     struct dump_word words[DUMP_MAX_WORDS])
{
    uint8_t code[ARCH_OPERAND_SCAN_BYTES];
    uintptr_t start = registers->value[UNWIND_PC] - sizeof(code) / 2;
    struct scan scan = {.words = words};
    if (start_reading(&scan.reader) &&
        memory_reader_copy(&scan.reader, start, sizeof(code), code) == sizeof(code))
        arch_scan_operands(code, registers, load_operand, &scan);
    return scan.count;
}
