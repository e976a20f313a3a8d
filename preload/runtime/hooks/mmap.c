/* Mappings and the program break. libc's internal calls, such as malloc's, pass no hook. */
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

#include "preload/common/format.h"
#include "preload/sources/cpu/coupling.h"
#include "preload/sources/heap/mappings.h"
#include "preload/sources/residency/residency.h"
#include "preload/sys/memory.h"
#include "preload/sys/next.h"
#include "preload/sys/syscall.h"

/* Linux 5.7; older headers lack it. */
#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

EXPORT void *mmap(void *hint, size_t length, int protection, int flags, int fd, off_t offset)
{
    if (flags & MAP_FIXED)
        mappings_replacing(hint, length);
    if (flags & MAP_SHARED && protection & PROT_WRITE)
        coupling_note_shared_memory();
    void *address = NEXT(mmap)(hint, length, protection, flags, fd, offset);
    if (address != MAP_FAILED)
        mappings_mapped(address, length,
                        (flags & MAP_ANONYMOUS ? 0 : DUMP_MAP_FILE) |
                            (flags & MAP_SHARED ? DUMP_MAP_SHARED : 0) |
                            (protection == PROT_NONE ? DUMP_MAP_NO_ACCESS : 0) |
                            (flags & (MAP_POPULATE | MAP_LOCKED) ? 0 : RESIDENCY_BLANK),
                        fd, &THIS_CALLER());
    return address;
}

EXPORT void *mmap64(void *hint, size_t length, int protection, int flags, int fd, off64_t offset)
    __attribute__((alias("mmap")));

EXPORT int munmap(void *address, size_t length)
{
    uintptr_t start = (uintptr_t)address;
    if (page_round_down(start) == start && (intptr_t)length > 0)
        mappings_unmapping(address, length);
    return NEXT(munmap)(address, length);
}

EXPORT void *mremap(void *old_address, size_t old_length, size_t length, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    void *wanted = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(arguments, void *) : NULL;
    va_end(arguments);

    bool keeps_old = old_length == 0 || flags & MREMAP_DONTUNMAP;
    if (!keeps_old)
        mappings_replacing(old_address, old_length);
    if (flags & MREMAP_FIXED)
        mappings_replacing(wanted, length);
    void *address = NEXT(mremap)(old_address, old_length, length, flags, wanted);
    if (address != MAP_FAILED)
        mappings_remapped(old_address, old_length, address, length,
                          keeps_old ? DUMP_MAP_KEEP_OLD : 0, &THIS_CALLER());
    return address;
}

static void record_break(char *old, char *new, const struct caller *caller)
{
    if (new > old)
        mappings_mapped(old, new - old, DUMP_MAP_BREAK, -1, caller);
    else if (new < old)
        mappings_unmapping(new, old - new);
}

EXPORT void *sbrk(intptr_t increment)
{
    char *old = NEXT(sbrk)(increment);
    if (old != (char *)-1)
        record_break(old, old + increment, &THIS_CALLER());
    return old;
}

EXPORT int brk(void *end)
{
    char *old = (char *)SYSCALL(SYS_brk, 0);
    int result = NEXT(brk)(end);
    if (result == 0)
        record_break(old, (char *)SYSCALL(SYS_brk, 0), &THIS_CALLER());
    return result;
}
