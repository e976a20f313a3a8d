/* The C allocator. Blocks get no header, and come from whichever allocator is next. */
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#include "preload/runtime/allocator/hook_macros.h"

/* Whether a library replaces this function but not malloc, and so may build it on malloc's hook. */
static bool may_call_hooks(const char *name)
{
    const struct link_map *map = next_module(name);
    return map && !next_find_in(map, "malloc");
}

/* As DEFINE_NEXT. A function that may call the hooks is wrapped, to count only the outer call. */
#define DEFINE_C_NEXT(type, name, parameters, arguments) \
    static type outer_##name parameters                  \
    {                                                    \
        struct heap_counter before = heap_counter;       \
        heap_set_countdown(INT64_MAX);                   \
        __typeof__(&(name)) next = NEXT(name);           \
        type returned = next arguments;                  \
        heap_counter = before;                           \
        return returned;                                 \
    }                                                    \
    DEFINE_NEXT(type, name, parameters, arguments,       \
                may_call_hooks(#name) ? (void *)outer_##name : next_or(#name, abort))

#define ALLOCATOR(name, parameters, arguments, size)   \
    DEFINE_C_NEXT(void *, name, parameters, arguments) \
    DEFINE_ALLOCATING_HOOK(EXPORT, name, parameters, arguments, size, true)

ALLOCATOR(malloc, (size_t size), (size), size)
/* A product that overflows counts some wrong number, and then the call fails. */
ALLOCATOR(calloc, (size_t count, size_t size), (count, size), (count * size))
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(valloc, (size_t size), (size), size)
ALLOCATOR(pvalloc, (size_t size), (size), size)

DEFINE_NEXT(void, free, (void *block), (block), next_or("free", abort))
DEFINE_FREEING_HOOK(EXPORT, free, (void *block), (block), true)

DEFINE_C_NEXT(int, posix_memalign, (void **result, size_t alignment, size_t size),
              (result, alignment, size))
DEFINE_STORING_HOOK(EXPORT, posix_memalign)

DEFINE_C_NEXT(void *, realloc, (void *block, size_t size), (block, size))
DEFINE_RESIZING_HOOK(EXPORT, realloc, (void *block, size_t size), (block, size), block, size, true)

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
