/*
 * Counts a large block that a thread frees and allocates again and again, in place of recording it
 * each time. The dump shows one block, which has its owner all along, and the exact number of its
 * repeats. Its free is written late: at the thread's next tick or heap record.
 *
 * Call these in the profiler, with the state of the calling thread unless it says otherwise.
 */
#ifndef PROFINJ_SOURCES_HEAP_REPEATS_H
#define PROFINJ_SOURCES_HEAP_REPEATS_H

#include "preload/thread/backtrace.h"

struct repeats {
    /* The recorded block that may repeat. */
    uintptr_t block;        /* 0 if there is none */
    uint64_t token;         /* its address and the thread's number */
    _Atomic uint64_t *slot; /* holds the token until the block is taken over */
    uintptr_t last_page;
    uint64_t context;
    uint32_t stack;
    struct caller caller;
    bool is_freed;
    bool was_temporary;

    /* Not written yet. */
    struct repeated_record counts;
    uint64_t since; /* a timestamp */

    /* Large allocations since the last tick, and between the two before. */
    uint32_t recent;
    uint32_t earlier;
};

/* Whether any thread of the process has had a block that may repeat. */
extern HIDDEN _Atomic bool repeats_are_used;

/* After a large block was recorded. */
void repeats_offer(struct repeats *repeats, struct thread *thread, uintptr_t block, size_t size,
                   uint32_t stack, const struct caller *caller);

/* Forgets the block, whose free is then recorded as any other. */
void repeats_drop(struct repeats *repeats);

/* The caller has the block from the allocator, so no other thread can take it over meanwhile. */
static ALWAYS_INLINE bool repeats_hold(const struct repeats *repeats, uintptr_t block)
{
    return repeats->block == block && *repeats->slot == repeats->token;
}

/* Returns whether it takes care of the free. */
static ALWAYS_INLINE bool repeats_defer_free(struct repeats *repeats, uintptr_t block,
                                             bool is_temporary)
{
    if (!repeats_hold(repeats, block) || repeats->is_freed)
        return false;
    repeats->is_freed = true;
    repeats->was_temporary = is_temporary;
    return true;
}

/* Takes a deferred free back, or returns false. */
static ALWAYS_INLINE bool repeats_undo_free(struct repeats *repeats, uintptr_t block)
{
    if (!repeats_hold(repeats, block) || !repeats->is_freed)
        return false;
    repeats->is_freed = false;
    return true;
}

static ALWAYS_INLINE uintptr_t repeats_last_page(uintptr_t block, size_t size)
{
    return (block + size - 1) / MIN_PAGE_BYTES;
}

/* A block that reaches a new page is recorded again, so that the page has an owner. */
static ALWAYS_INLINE bool repeats_match(const struct repeats *repeats, const struct thread *thread,
                                        uintptr_t block, size_t size)
{
    return repeats->block == block && repeats_last_page(block, size) == repeats->last_page &&
           thread->writer.context == repeats->context;
}

/* The same block, resized by the same frame, keeps its stack until the next tick. */
static ALWAYS_INLINE bool repeats_know_caller(const struct repeats *repeats,
                                              const struct caller *caller)
{
    return caller->pc == repeats->caller.pc && caller->sp == repeats->caller.sp;
}

static ALWAYS_INLINE void repeats_add(struct repeats *repeats, size_t size, bool is_resized,
                                      bool was_temporary)
{
    repeats->counts.blocks++;
    repeats->counts.bytes += size;
    repeats->counts.resized += is_resized;
    repeats->counts.temporary += was_temporary;
}

/* Returns whether an allocation repeats the freed block, and has been counted. */
static ALWAYS_INLINE bool repeats_count(struct repeats *repeats, struct thread *thread,
                                        uintptr_t block, size_t size, const struct caller *caller,
                                        uint8_t kind)
{
    if (!repeats->is_freed || !repeats_match(repeats, thread, block, size) ||
        stack_of_caller(thread, caller) != repeats->stack || !repeats_undo_free(repeats, block))
        return false;
    repeats->caller.pc = caller->pc;
    repeats->caller.sp = caller->sp;
    repeats_add(repeats, size, kind == DUMP_REALLOC, repeats->was_temporary);
    return true;
}

/* Ends the repeats of any thread's block. If this returns true, the caller must record its free. */
bool repeats_take_over(uintptr_t block);

/* Writes the counts and a deferred free. `repeats` may be another thread's. */
void repeats_flush(struct repeats *repeats, struct writer *writer);

void repeats_tick(struct repeats *repeats, struct writer *writer);

#endif
