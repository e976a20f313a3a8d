/*
 * Samples allocations by bytes, and records the frees of those that it took. The inline functions
 * are the allocator hooks' fast paths. All may be called from any hook, at any time.
 */
#ifndef PROFINJ_SOURCES_HEAP_H
#define PROFINJ_SOURCES_HEAP_H

#include "preload/core/machine_x86_64.h"
#include "preload/sources/heap_blocks.h"

/* Bytes until this thread's next slow path. It starts at 0, which brings a new thread there. */
extern HIDDEN THREAD_LOCAL uint64_t heap_countdown;

/*
 * Counts an allocation. If this returns true, heap_allocated() must follow the real call. Each
 * block counts one byte more than it has, so that empty ones are sampled too.
 */
static ALWAYS_INLINE bool heap_is_due(size_t size)
{
    return UNLIKELY(__builtin_sub_overflow(heap_countdown, size + 1, &heap_countdown));
}

/* Undoes the count of a heap_is_due() that returned true. It comes before the real call. */
static ALWAYS_INLINE void heap_uncount(size_t size)
{
    heap_countdown += size + 1;
}

/* Records a block if it is to be sampled. `block` may be NULL; `kind` is DUMP_ALLOC or REALLOC. */
void heap_allocated(void *block, size_t size, const struct caller *caller, uint8_t kind);

/* Comes before the real free, if heap_blocks_may_hold(). Returns whether the block was recorded. */
bool heap_freeing(void *block);

/* The realloc that heap_freeing() returned true for has failed. */
void heap_free_failed(void *block);

/* Whether code belongs to an allocator other than libc's. */
bool heap_is_allocator_code(uintptr_t address);

#endif
