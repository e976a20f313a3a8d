/* A thread's state in the heap source, and the part of the realloc hooks that is inlined with it.
 */
#ifndef PROFINJ_SOURCES_HEAP_STATE_H
#define PROFINJ_SOURCES_HEAP_STATE_H

#include "preload/sources/heap/heap.h"
#include "preload/sources/heap/repeats.h"
#include "preload/sources/heap/sampler.h"
#include "preload/thread/window.h"

/*
 * The file that the thread last mapped. Renaming or deleting a file changes its ctime. Another hard
 * link to it gets the same path.
 */
struct mapped_file {
    struct {
        dev_t device;
        ino_t inode;
        struct timespec changed;
    } identity;
    size_t path_length; /* 0 for none */
    char path[160];
};

struct heap_state {
    void *last_block;    /* the last one recorded */
    uint64_t last_count; /* heap_counter.count just after it */
    struct heap_sampler sampler;
    struct repeats repeats;
    struct mapped_file mapped_file;
};

/* Counts a block that heap_is_due() has not. */
static ALWAYS_INLINE void heap_count(size_t size)
{
    heap_counter.count++;
    heap_counter.granted += size + 1;
}

static ALWAYS_INLINE bool heap_is_temporary(const struct heap_state *state, const void *block)
{
    return state->last_block == block && state->last_count == heap_counter.count;
}

/*
 * Whether a realloc will only repeat its block, unless that moves. Then one of the next two
 * functions, after the real call, is all that the hook needs. May be called from any hook.
 */
static ALWAYS_INLINE bool heap_expects_repeat(const void *block, size_t size, struct caller caller)
{
    const struct thread *thread = thread_current;
    if (!repeats_are_used || !thread)
        return false;
    const struct heap_state *state = thread->source_state[SOURCE_HEAP];
    const struct repeats *repeats = &state->repeats;
    return repeats_know_caller(repeats, &caller) && block &&
           repeats_match(repeats, thread, (uintptr_t)block, size) &&
           repeats_hold(repeats, (uintptr_t)block) && !repeats->is_freed && !thread->in_profiler &&
           !window_is_in_use;
}

static ALWAYS_INLINE void heap_resized_in_place(const void *block, size_t size)
{
    struct thread *thread = thread_current;
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    thread_set_in_profiler(thread);
    repeats_add(&state->repeats, size, true, heap_is_temporary(state, block));
    heap_count(size);
    state->last_count = heap_counter.count;
    thread_clear_in_profiler(thread);
}

/* `moved` is NULL if the call failed. */
void heap_moved(void *block, void *moved, size_t size, struct caller caller);

#endif
