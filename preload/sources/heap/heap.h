/*
 * Samples allocations by bytes, and records the frees of sampled blocks. The inline functions are
 * the allocator hooks' fast paths. All may be called from any hook, at any time.
 */
#ifndef PROFINJ_SOURCES_HEAP_HEAP_H
#define PROFINJ_SOURCES_HEAP_HEAP_H

#include "preload/arch/arch.h"
#include "preload/sources/heap/sampled_blocks.h"

/*
 * A thread's allocation counters. A block counts as its size plus 1, so that empty ones are
 * sampled.
 */
struct heap_counter {
    uint64_t countdown; /* bytes to the next slow path; 0 at first, so a new thread goes there */
    uint64_t count;     /* of all the thread's allocations */
    uint64_t granted;   /* the sum of all that was added to `countdown` */
};

extern HIDDEN THREAD_LOCAL struct heap_counter heap_counter;

/* Counts an allocation. True if it needs the slow path; then call heap_uncount() at once. */
static ALWAYS_INLINE bool heap_is_due(size_t size)
{
    heap_counter.count++;
    return UNLIKELY(arch_subtract_borrows(&heap_counter.countdown, size + 1));
}

/* Undoes heap_is_due() before the real call. heap_allocated() counts the block afterwards. */
static ALWAYS_INLINE void heap_uncount(size_t size)
{
    heap_counter.count--;
    heap_counter.countdown += size + 1;
}

struct heap_totals {
    uint64_t count;
    uint64_t bytes;
};

/* What a thread has allocated, sampled or not. Use only the difference of two readings. */
static ALWAYS_INLINE struct heap_totals heap_totals_of(const struct heap_counter *counter)
{
    return (struct heap_totals){counter->count,
                                counter->granted - counter->countdown - counter->count};
}

static ALWAYS_INLINE struct heap_totals heap_thread_totals(void)
{
    return heap_totals_of(&heap_counter);
}

/* Sets the countdown without changing the thread's totals. */
static ALWAYS_INLINE void heap_set_countdown(uint64_t countdown)
{
    heap_counter.granted += countdown - heap_counter.countdown;
    heap_counter.countdown = countdown;
}

/* Records a block if it is to be sampled. `block` may be NULL; `kind` is DUMP_ALLOC or REALLOC. */
void heap_allocated(void *block, size_t size, const struct caller *caller, uint8_t kind);

/* Call before the real free, if sampled_blocks_may_hold(). True if the block was sampled. */
bool heap_freeing(void *block);

/* The realloc that heap_freeing() returned true for has failed. */
void heap_free_failed(void *block);

/* An address in the module that the malloc hook forwards to. */
uintptr_t heap_allocator_address(void);

/* The same, unless another module's malloc comes ahead of the hook. Then it is in that module. */
uintptr_t heap_serving_address(void);

/* The process is about to fork. */
void heap_forking(void);

/* False if the program has a malloc of its own, ahead of the hooks. */
bool heap_hooks_come_first(void);

/* Whether code belongs to an allocator other than libc's. */
bool heap_is_allocator_code(uintptr_t address);

#endif
