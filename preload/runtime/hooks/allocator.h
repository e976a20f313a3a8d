/* What the hooks of malloc's family and of operator new have in common. */
#ifndef PROFINJ_RUNTIME_HOOKS_ALLOCATOR_H
#define PROFINJ_RUNTIME_HOOKS_ALLOCATOR_H

#include "preload/common/format.h"
#include "preload/sources/heap/heap.h"
#include "preload/sys/next.h"

/*
 * Defines `next_NAME`, a pointer to the function that the hook forwards to. It first points to a
 * resolver, so the fast path needs no check. `fallback` is used if no such function exists.
 */
#define DEFINE_NEXT(type, name, parameters, arguments, fallback) \
    static type find_##name parameters;                          \
    static __typeof__(find_##name) *next_##name = find_##name;   \
    static type find_##name parameters                           \
    {                                                            \
        void *found = next_find(#name);                          \
        next_##name = found ? found : (void *)(fallback);        \
        return next_##name arguments;                            \
    }

/*
 * Defines a hook that returns a block of `size` bytes. Both of its paths are tail calls, so the
 * slow one has the program's frame right above its own.
 */
#define DEFINE_ALLOCATING_HOOK(name, parameters, arguments, size, is_counted) \
    static NOINLINE void *slow_##name parameters                              \
    {                                                                         \
        heap_uncount(size);                                                   \
        void *block = next_##name arguments;                                  \
        heap_allocated(block, size, &THIS_CALLER(), DUMP_ALLOC);              \
        return block;                                                         \
    }                                                                         \
    EXPORT void *name parameters;                                             \
    EXPORT void *name parameters                                              \
    {                                                                         \
        if ((is_counted) && heap_is_due(size))                                \
            return slow_##name arguments;                                     \
        return next_##name arguments;                                         \
    }

/* Defines a hook whose parameter `block` is the block to free. */
#define DEFINE_FREEING_HOOK(name, parameters, arguments, is_counted) \
    static NOINLINE void slow_##name parameters                      \
    {                                                                \
        heap_freeing(block);                                         \
        next_##name arguments;                                       \
    }                                                                \
    EXPORT void name parameters;                                     \
    EXPORT void name parameters                                      \
    {                                                                \
        if ((is_counted) && sampled_blocks_may_hold(block))          \
            slow_##name arguments;                                   \
        else                                                         \
            next_##name arguments;                                   \
    }

#endif
