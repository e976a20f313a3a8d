/* The C allocator. Blocks get no header, and come from whichever allocator is next. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "preload/runtime/hooks/allocator.h"

#define ALLOCATOR(name, parameters, arguments, size)        \
    DEFINE_NEXT(void *, name, parameters, arguments, abort) \
    DEFINE_ALLOCATING_HOOK(name, parameters, arguments, size, true)

ALLOCATOR(malloc, (size_t size), (size), size)
/* A product that overflows counts some wrong number, and then the call fails. */
ALLOCATOR(calloc, (size_t count, size_t size), (count, size), (count * size))
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(valloc, (size_t size), (size), size)
ALLOCATOR(pvalloc, (size_t size), (size), size)

DEFINE_NEXT(void, free, (void *block), (block), abort)
DEFINE_FREEING_HOOK(free, (void *block), (block), true)

DEFINE_NEXT(int, posix_memalign, (void **result, size_t alignment, size_t size),
            (result, alignment, size), abort)

static NOINLINE int slow_posix_memalign(void **result, size_t alignment, size_t size)
{
    heap_uncount(size);
    int error = next_posix_memalign(result, alignment, size);
    heap_allocated(error ? NULL : *result, size, &THIS_CALLER(), DUMP_ALLOC);
    return error;
}

EXPORT int posix_memalign(void **result, size_t alignment, size_t size)
{
    if (heap_is_due(size))
        return slow_posix_memalign(result, alignment, size);
    return next_posix_memalign(result, alignment, size);
}

DEFINE_NEXT(void *, realloc, (void *block, size_t size), (block, size), abort)

static NOINLINE void *slow_realloc(void *block, size_t size)
{
    bool was_recorded = sampled_blocks_may_hold(block) && heap_freeing(block);
    bool is_due = heap_is_due(size);
    if (is_due)
        heap_uncount(size);
    void *moved = next_realloc(block, size);
    if (!moved && size && was_recorded)
        heap_free_failed(block);
    if (is_due)
        heap_allocated(moved, size, &THIS_CALLER(), block ? DUMP_REALLOC : DUMP_ALLOC);
    return moved;
}

EXPORT void *realloc(void *block, size_t size)
{
    if (heap_is_due(size) || sampled_blocks_may_hold(block)) {
        heap_uncount(size);
        return slow_realloc(block, size);
    }
    return next_realloc(block, size);
}

/* Like libc's, it ends in the process's first realloc, which may be the program's own. */
EXPORT void *reallocarray(void *block, size_t count, size_t size)
{
    static __typeof__(realloc) *_Atomic first_realloc;
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) {
        errno = ENOMEM;
        return NULL;
    }
    if (!first_realloc)
        first_realloc = next_find_first("realloc");
    return first_realloc(block, total);
}
