/* What the hooks of malloc's family and of operator new have in common. */
#ifndef PROFINJ_RUNTIME_ALLOCATOR_HOOK_MACROS_H
#define PROFINJ_RUNTIME_ALLOCATOR_HOOK_MACROS_H

#include "preload/common/format.h"
#include "preload/sources/heap/state.h"
#include "preload/sys/next.h"

static inline void *next_or(const char *name, void *fallback)
{
    void *function = next_find(name);
    return function ? function : fallback;
}

/*
 * Defines `next_NAME`, a pointer to the function that the hook forwards to. It first points to a
 * resolver, so the fast path needs no check. `lookup` finds the function. Threads that race here
 * store the same address, and publish nothing else, so the pointer needs no ordering.
 */
#define DEFINE_NEXT(type, name, parameters, arguments, lookup) \
    static type find_##name parameters;                        \
    static __typeof__(find_##name) *next_##name = find_##name; \
    static type find_##name parameters                         \
    {                                                          \
        next_##name = (lookup);                                \
        return next_##name arguments;                          \
    }

/* NOLINTBEGIN(bugprone-macro-parentheses): `linkage` is a specifier. */

/*
 * Defines a hook that returns a block of `size` bytes. Both of its paths are tail calls, so the
 * slow one has the program's frame right above its own. `linkage` is EXPORT or static.
 */
#define DEFINE_ALLOCATING_HOOK(linkage, name, parameters, arguments, size, is_counted) \
    static NOINLINE void *slow_##name parameters                                       \
    {                                                                                  \
        heap_uncount(size);                                                            \
        void *block = next_##name arguments;                                           \
        heap_allocated(block, size, &THIS_CALLER(), DUMP_ALLOC);                       \
        return block;                                                                  \
    }                                                                                  \
    linkage void *name parameters;                                                     \
    linkage void *name parameters                                                      \
    {                                                                                  \
        if ((is_counted) && heap_is_due(size))                                         \
            return slow_##name arguments;                                              \
        return next_##name arguments;                                                  \
    }

/* Defines a hook whose parameter `block` is the block to free. */
#define DEFINE_FREEING_HOOK(linkage, name, parameters, arguments, is_counted) \
    static NOINLINE void slow_##name parameters                               \
    {                                                                         \
        heap_freeing(block);                                                  \
        next_##name arguments;                                                \
    }                                                                         \
    linkage void name parameters;                                             \
    linkage void name parameters                                              \
    {                                                                         \
        if ((is_counted) && sampled_blocks_may_hold(block))                   \
            slow_##name arguments;                                            \
        else                                                                  \
            next_##name arguments;                                            \
    }

/* Defines a hook like realloc. `keeps_block` is whether a call that fails leaves `block` live. */
#define DEFINE_RESIZING_HOOK(linkage, name, parameters, arguments, block, size, keeps_block)  \
    static NOINLINE void *slow_##name parameters                                              \
    {                                                                                         \
        bool was_recorded = sampled_blocks_may_hold(block) && heap_freeing(block);            \
        bool is_due = heap_is_due(size);                                                      \
        if (is_due)                                                                           \
            heap_uncount(size);                                                               \
        void *moved = next_##name arguments;                                                  \
        if (!moved && (size) && was_recorded && (keeps_block))                                \
            heap_free_failed(block);                                                          \
        if (is_due)                                                                           \
            heap_allocated(moved, size, &THIS_CALLER(), (block) ? DUMP_REALLOC : DUMP_ALLOC); \
        return moved;                                                                         \
    }                                                                                         \
    static NOINLINE void *recorded_##name parameters                                          \
    {                                                                                         \
        if (!(keeps_block) || !heap_expects_repeat(block, size, THIS_CALLER()))               \
            return slow_##name arguments;                                                     \
        void *moved = next_##name arguments;                                                  \
        if (LIKELY(moved == (block)))                                                         \
            heap_resized_in_place(block, size);                                               \
        else                                                                                  \
            heap_moved(block, moved, size, THIS_CALLER());                                    \
        return moved;                                                                         \
    }                                                                                         \
    linkage void *name parameters                                                             \
    {                                                                                         \
        if (sampled_blocks_may_hold(block))                                                   \
            return recorded_##name arguments;                                                 \
        if (heap_is_due(size)) {                                                              \
            heap_uncount(size);                                                               \
            return slow_##name arguments;                                                     \
        }                                                                                     \
        return next_##name arguments;                                                         \
    }

/* Defines a hook like posix_memalign. */
#define DEFINE_STORING_HOOK(linkage, name)                                        \
    static NOINLINE int slow_##name(void **result, size_t alignment, size_t size) \
    {                                                                             \
        heap_uncount(size);                                                       \
        int error = next_##name(result, alignment, size);                         \
        heap_allocated(error ? NULL : *result, size, &THIS_CALLER(), DUMP_ALLOC); \
        return error;                                                             \
    }                                                                             \
    linkage int name(void **result, size_t alignment, size_t size)                \
    {                                                                             \
        if (heap_is_due(size))                                                    \
            return slow_##name(result, alignment, size);                          \
        return next_##name(result, alignment, size);                              \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

#endif
