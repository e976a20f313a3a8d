#include "preload/dump/stacks.h"

#include "preload/dump/kept_frames.h"
#include "preload/dump/modules.h"
#include "preload/dump/process.h"
#include "preload/dump/ring.h"
#include "preload/dump/script_code.h"
#include "preload/sys/usage.h"

enum {
    FIRST_SETS = 1 << 8,
    SAMPLED_SETS = 1 << 14,
    EXACT_SETS = 1 << 18,
    /* Keeps a record well inside the smallest chunk. */
    FRAMES_IN_RECORD = 256,
};

struct stack_cache stack_cache;

static size_t set_limit;
static _Atomic uint64_t last_id;

bool stacks_start(void)
{
    last_id = 0;
    script_code_forget_all();
    stack_cache.set_mask = FIRST_SETS - 1;
    if (!stack_cache.entries) {
        set_limit = process_has_exact_heap() ? EXACT_SETS : SAMPLED_SETS;
        stack_cache.entries =
            memory_map_wipe_on_fork(set_limit * STACK_CACHE_WAYS * sizeof(*stack_cache.entries));
    }
    return stack_cache.entries;
}

/* Evicts the newest entry: old ones are near the roots, and all below a lost one get new ids. */
static void cache_add(uint32_t parent, uintptr_t frame, uint32_t id)
{
    struct stack_cache_entry *set = stack_cache_set(parent, frame);
    struct stack_cache_entry *victim = set;
    for (struct stack_cache_entry *entry = set;
         entry < set + STACK_CACHE_WAYS && (uint32_t)victim->link; entry++) {
        if ((uint32_t)entry->link - 1 > (uint32_t)victim->link - 1)
            victim = entry;
    }
    /* One time in eight it evicts at random, so that the cache follows a change of phase. */
    uint64_t chance = id * HASH_MULTIPLIER;
    if ((uint32_t)victim->link && chance >> 61 == 0)
        victim = &set[(chance >> 32) % STACK_CACHE_WAYS];
    uint64_t link = (uint64_t)parent << 32 | id;
    /* Relaxed, here and in stacks_forget(): an entry validates itself. */
    atomic_store_explicit(&victim->link, link, memory_order_relaxed);
    atomic_store_explicit(&victim->check, frame ^ link * HASH_MULTIPLIER, memory_order_relaxed);
}

/* Growing moves most keys to another set, so their stacks are defined once more. */
static void cache_grow_for(uint64_t node_count)
{
    uint64_t mask = stack_cache.set_mask;
    if (node_count <= mask * STACK_CACHE_WAYS / 2 || mask + 1 == set_limit)
        return;
    uint64_t sets = MIN((mask + 1) * 8, set_limit);
    usage_populate(stack_cache.entries, sets * STACK_CACHE_WAYS * sizeof(*stack_cache.entries));
    ATOMIC_RAISE(&stack_cache.set_mask, sets - 1);
}

void stacks_forget(struct address_range code)
{
    for (struct stack_cache_entry *entry = stack_cache.entries;
         entry < stack_cache.entries + (stack_cache.set_mask + 1) * STACK_CACHE_WAYS; entry++) {
        uint64_t link = atomic_load_explicit(&entry->link, memory_order_relaxed);
        if (link && address_range_holds(code, entry->check ^ link * HASH_MULTIPLIER))
            entry->link = 0;
    }
    stack_cache.generation++;
}

void stacks_uncache(uint32_t parent, uintptr_t frame, uint32_t id)
{
    struct stack_cache_entry *set = stack_cache_set(parent, frame);
    for (struct stack_cache_entry *entry = set; entry < set + STACK_CACHE_WAYS; entry++) {
        if ((uint32_t)entry->link == id)
            entry->link = 0;
    }
}

static bool define_kept(struct writer *writer, struct stack_memo *memo, const uintptr_t *frames,
                        uint32_t count)
{
    cache_grow_for(atomic_fetch_add(&last_id, count) + count);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t parent = memo->count ? memo->ids[memo->count - 1] : 0;
        uint32_t id = kept_frames_add(writer, parent, frames[i]);
        if (!id) {
            memo->count = 0;
            return false;
        }
        /* Release: a thread that finds the id in the cache must be able to hold its frame. */
        atomic_thread_fence(memory_order_release);
        cache_add(parent, frames[i], id);
        memo->ids[memo->count++] = id;
    }
    return true;
}

static bool define(struct writer *writer, struct stack_memo *memo, const uintptr_t *frames,
                   uint32_t count)
{
    uint32_t parent = memo->count ? memo->ids[memo->count - 1] : 0;
    for (uint32_t i = 0; i < count; i++)
        modules_note(writer, frames[i]);
    if (ring_is_on())
        return define_kept(writer, memo, frames, count);

    uint64_t first = atomic_fetch_add(&last_id, count) + 1;
    if (first + count > UINT32_MAX || !writer_put_stack(writer, first, parent, frames, count))
        return false;

    cache_grow_for(first + count);
    for (uint32_t i = 0; i < count; i++) {
        cache_add(parent, frames[i], first + i);
        parent = memo->ids[memo->count++] = first + i;
    }
    return true;
}

uint32_t stacks_intern(struct writer *writer, struct stack_memo *memo,
                       const struct unwind_stack *stack)
{
    stacks_find_known(memo, stack);
    while (memo->count < stack->count) {
        uint32_t count = MIN(stack->count - memo->count, FRAMES_IN_RECORD);
        if (!define(writer, memo, stack->frames + memo->count, count))
            return 0;
    }
    return memo->count ? memo->ids[memo->count - 1] : 0;
}
