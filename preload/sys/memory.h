/* The library's own memory, and reads of the program's. Raw system calls: may be used anywhere. */
#ifndef PROFINJ_SYS_MEMORY_H
#define PROFINJ_SYS_MEMORY_H

#include <errno.h>
#include <unistd.h>

#include "preload/sys/syscall.h"

enum {
    /* The smallest page of any architecture. An aligned block of this size lies in one page. */
    MIN_PAGE_BYTES = 4096
};

static inline size_t page_size(void)
{
    return getpagesize();
}

static inline uintptr_t page_round_down(uintptr_t size)
{
    return size & -page_size();
}

static inline uintptr_t page_round_up(uintptr_t size)
{
    return page_round_down(size + page_size() - 1);
}

/* Zeroed pages that cost nothing until touched, or NULL. */
void *memory_map(size_t size);
void memory_unmap(void *memory, size_t size);

/* Puts zeroed pages where nothing is mapped. */
void memory_map_at(void *memory, size_t size);

/* Like memory_map(), but a forked child finds them zero again. */
void *memory_map_wipe_on_fork(size_t size);

/* gVisor refuses MADV_WIPEONFORK. There, only memory_after_fork() in the child zeroes them. */
bool memory_is_wiped_by_kernel(void);
void memory_after_fork(void);

/*
 * Allocates disk space for pages of a shared file mapping, so that a full disk is an error here and
 * not a SIGBUS later. Returns 0 or a negated error number.
 */
int memory_make_writable(void *memory, size_t size);

/*
 * rt_sigprocmask reads the new mask before it rejects an invalid `how`. So it fails with EFAULT or
 * EINVAL, and changes nothing.
 */
static inline bool page_is_readable(uintptr_t page)
{
    return page && SYSCALL(SYS_rt_sigprocmask, -1, page, NULL, sizeof(uint64_t)) == -EINVAL;
}

/* Copies from memory that may not be mapped, or be unmapped meanwhile. Needs 4 KB of stack. */
bool memory_read(uintptr_t address, void *buffer, size_t size);

#endif
