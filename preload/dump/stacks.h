/*
 * Gives stacks their ids, and writes each distinct one to the dump about once. A stack is a node in
 * a tree: its innermost frame, and the id of the stack of its caller. Id 0 means no stack.
 *
 * A cache that all threads share maps a parent and a frame to an id. The dump may define a stack
 * twice, so the cache may lose entries: it needs no lock, and has a size limit. It starts small,
 * because each of its pages costs the program time and memory.
 */
#ifndef PROFINJ_DUMP_STACKS_H
#define PROFINJ_DUMP_STACKS_H

#include "preload/dump/writer.h"
#include "preload/sys/memory.h"
#include "preload/unwind/unwind.h"

enum {
    STACK_CACHE_WAYS = 4
};

/* The two words are stored apart. `check` depends on both, so a torn entry matches nothing. */
struct stack_cache_entry {
    _Atomic uint64_t link; /* parent << 32 | id */
    _Atomic uint64_t check;
};

struct stack_cache {
    struct stack_cache_entry *entries;
    _Atomic uint64_t set_mask;
    _Atomic uint32_t generation; /* rises when code is unloaded */
};

extern HIDDEN struct stack_cache stack_cache;

/* The id at each depth of one unwinder's previous stack, which the next one mostly shares. */
struct stack_memo {
    uint32_t *ids;
    uint32_t count;
    uint32_t generation;
};

/* At the start of a process image, also a forked one. */
bool stacks_start(void);

/* The id of a stack. Writes the frames and modules that the dump lacks. On a work stack. */
uint32_t stacks_intern(struct writer *writer, struct stack_memo *memo,
                       const struct unwind_stack *stack);

/* Drops one cached frame. Memos keep it until the cache's generation rises. */
void stacks_uncache(uint32_t parent, uintptr_t frame, uint32_t id);

/* Drops the cached frames in code that has been unloaded. */
void stacks_forget(struct address_range code);

static ALWAYS_INLINE struct stack_cache_entry *stack_cache_set(uint32_t parent, uintptr_t frame)
{
    /* Relaxed: a stale mask only misses. */
    uint64_t mask = atomic_load_explicit(&stack_cache.set_mask, memory_order_relaxed);
    return &stack_cache
                .entries[((frame + ((uint64_t)parent << 20)) * HASH_MULTIPLIER >> 40 & mask) *
                         STACK_CACHE_WAYS];
}

/* Relaxed, here and below: an entry validates itself, and a stale id is still a defined one. */
static ALWAYS_INLINE uint32_t stack_cache_find(uint32_t parent, uintptr_t frame)
{
    struct stack_cache_entry *set = stack_cache_set(parent, frame);
    for (int way = 0; way < STACK_CACHE_WAYS; way++) {
        uint64_t link = atomic_load_explicit(&set[way].link, memory_order_relaxed);
        uint64_t check = atomic_load_explicit(&set[way].check, memory_order_relaxed);
        if (link >> 32 == parent && (check ^ link * HASH_MULTIPLIER) == frame)
            return (uint32_t)link;
    }
    return 0;
}

/* Whether the memo has the ids of a previous stack of so many frames. */
static ALWAYS_INLINE bool stack_memo_covers(const struct stack_memo *memo, uint32_t count)
{
    return memo->count == count &&
           memo->generation == atomic_load_explicit(&stack_cache.generation, memory_order_relaxed);
}

/* Extends the memo over the frames that have ids already. */
static ALWAYS_INLINE void stacks_find_known(struct stack_memo *memo,
                                            const struct unwind_stack *stack)
{
    uint32_t current = atomic_load_explicit(&stack_cache.generation, memory_order_relaxed);
    uint32_t known = memo->generation == current ? MIN(stack->unchanged, memo->count) : 0;
    uint32_t id = known ? memo->ids[known - 1] : 0;
    while (known < stack->count && (id = stack_cache_find(id, stack->frames[known])))
        memo->ids[known++] = id;
    memo->count = known;
    memo->generation = current;
}

#endif
