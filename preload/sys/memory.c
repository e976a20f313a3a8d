#include "preload/sys/memory.h"

#include <linux/futex.h>
#include <sys/mman.h>

#include "preload/common/compiler.h"
#include "preload/sys/memory_reader.h"

/* Linux 5.14; older headers lack it. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

enum {
    MAX_UNWIPED = 16
};

/* The mappings of memory_map_wipe_on_fork() that the kernel has refused to wipe. */
static struct {
    void *_Atomic memory;
    size_t size;
} unwiped[MAX_UNWIPED];
static _Atomic unsigned unwiped_count;

void *memory_map(size_t size)
{
    long address = SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (address < 0)
        return NULL;
    /* A huge page would make all of it resident at the first touch. */
    SYSCALL(SYS_madvise, address, size, MADV_NOHUGEPAGE);
    return (void *)address;
}

void memory_unmap(void *memory, size_t size)
{
    for (unsigned i = 0; i < MIN(unwiped_count, MAX_UNWIPED); i++) {
        if (unwiped[i].memory == memory)
            unwiped[i].memory = NULL;
    }
    SYSCALL(SYS_munmap, memory, size);
}

void memory_map_at(void *memory, size_t size)
{
    SYSCALL(SYS_mmap, memory, size, PROT_READ | PROT_WRITE,
            MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
}

void *memory_map_wipe_on_fork(size_t size)
{
    void *memory = memory_map(size);
    if (!memory || SYSCALL(SYS_madvise, memory, size, MADV_WIPEONFORK) == 0)
        return memory;
    unsigned index = unwiped_count++;
    if (index >= MAX_UNWIPED) {
        memory_unmap(memory, size);
        return NULL;
    }
    unwiped[index].size = size;
    unwiped[index].memory = memory;
    return memory;
}

bool memory_is_wiped_by_kernel(void)
{
    return unwiped_count == 0;
}

void memory_after_fork(void)
{
    for (unsigned i = 0; i < MIN(unwiped_count, MAX_UNWIPED); i++) {
        if (unwiped[i].memory)
            SYSCALL(SYS_madvise, unwiped[i].memory, unwiped[i].size, MADV_DONTNEED);
    }
}

int memory_make_writable(void *memory, size_t size)
{
    /* A page that is not in the cache yet would count as a major fault of the program's. */
    SYSCALL(SYS_madvise, memory, size, MADV_WILLNEED);
    long result = SYSCALL(SYS_madvise, memory, size, MADV_POPULATE_WRITE);
    if (result != -EINVAL)
        return (int)result;
    /* Before Linux 5.14: a store that the kernel makes fails with EFAULT. This one adds 0. */
    const long add_zero = FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0);
    result = 0;
    for (char *page = memory; result >= 0 && page < (char *)memory + size; page += page_size())
        result = SYSCALL(SYS_futex, page, FUTEX_WAKE_OP_PRIVATE, 0, 0, page, add_zero);
    return result < 0 ? (int)result : 0;
}

bool memory_read(uintptr_t address, void *buffer, size_t size)
{
    struct memory_reader reader;
    memory_reader_init(&reader);
    return memory_reader_copy(&reader, address, size, buffer) == size;
}
