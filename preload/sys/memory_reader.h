/*
 * Checked reads of the process's own memory. A reader caches what it has read, so it is for one
 * short task, such as a stack walk. May be used in a signal handler.
 *
 * The live part of the thread's stack is read directly. Everything else is copied by
 * process_vm_readv, in aligned blocks called windows, so a bad or just unmapped address only fails
 * the read. Under seccomp, each page is instead tested for readability and then read directly.
 */
#ifndef PROFINJ_SYS_MEMORY_READER_H
#define PROFINJ_SYS_MEMORY_READER_H

#include "preload/sys/memory.h"

enum {
    READER_READABLE_PAGES = 32,
    READER_WINDOWS = 6,
    READER_WINDOW_SIZE = 512,
    READER_STACK_SIZE = 1 << 14,
};

struct memory_reader {
    uintptr_t direct_low, direct_high;
    uintptr_t running_pc; /* where the calling thread itself is, or 0 */
    /* Nobody can unmap what is read, so each page is tested once and then read in place. */
    bool pages_stay_mapped;
    uintptr_t readable_pages[READER_READABLE_PAGES];
    int tid;
    uint32_t clock;
    uintptr_t starts[READER_WINDOWS];
    uint32_t last_use[READER_WINDOWS];
    /* For a stack that cannot be read directly: the current frame, and a copy from about there. */
    uintptr_t frame, stack_start;
    size_t stack_size;
    uint8_t *stack; /* NULL, or READER_STACK_SIZE bytes that the walk provides */
    uint8_t windows[READER_WINDOWS][READER_WINDOW_SIZE];
};

void memory_reader_init(struct memory_reader *reader);

/* Where process_vm_readv is not used, the calling thread will copy from this /proc/self/mem. */
void memory_reader_use_file(int fd);

/* Returns how many of the bytes could be read. */
size_t memory_reader_copy(struct memory_reader *reader, uintptr_t address, size_t size,
                          void *bytes);

/* Whether all of `*value` could be read from an address or a pointer. */
#define READ_CHECKED(reader, address, value) \
    (memory_reader_copy(reader, (uintptr_t)(address), sizeof(*(value)), value) == sizeof(*(value)))

/* Whether the string at an address is `text`. */
bool memory_reader_has_text(struct memory_reader *reader, uintptr_t address, const char *text);

static inline bool memory_reader_word(struct memory_reader *reader, uintptr_t address,
                                      uint64_t *word)
{
    if (address >= reader->direct_low && address < reader->direct_high && address % 8 == 0) {
        *word = *(const uint64_t *)address;
        return true;
    }
    uintptr_t page = address / MIN_PAGE_BYTES;
    if (reader->pages_stay_mapped && page &&
        reader->readable_pages[page % READER_READABLE_PAGES] == page &&
        address % MIN_PAGE_BYTES <= MIN_PAGE_BYTES - sizeof(*word)) {
        __builtin_memcpy(word, (const void *)address, sizeof(*word));
        return true;
    }
    return memory_reader_copy(reader, address, sizeof(*word), word) == sizeof(*word);
}

#endif
