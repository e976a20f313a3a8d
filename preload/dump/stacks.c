/*
 * A stack is a node with a parent. A cache that all threads share maps a parent and a frame to the
 * node. It may forget, since a stack may be defined twice, so it needs no lock and has a fixed
 * limit. It starts small, as each of its pages costs the program time and memory.
 */
#include "preload/dump/stacks.h"

#include "preload/dump/modules.h"
#include "preload/sys/usage.h"

enum {
    WAYS = 4,
    FIRST_SETS = 1 << 8,
    SAMPLED_SETS = 1 << 14,
    EXACT_SETS = 1 << 18,
    /* Keeps a record well inside the smallest chunk. */
    FRAMES_IN_RECORD = 256,
};

/* The two words are stored apart. `check` depends on both, so a torn entry matches nothing. */
struct entry {
    _Atomic uint64_t link; /* parent << 32 | id */
    _Atomic uint64_t check;
};

static struct entry *cache;
static size_t set_limit;
static _Atomic uint64_t set_mask;
static _Atomic uint64_t last_id;
static _Atomic uint32_t generation; /* rises when code is unloaded */

bool stacks_start(void)
{
    last_id = 0;
    set_mask = FIRST_SETS - 1;
    if (!cache) {
        set_limit = process_has_exact_heap() ? EXACT_SETS : SAMPLED_SETS;
        cache = memory_map_wipe_on_fork(set_limit * WAYS * sizeof(*cache));
    }
    return cache;
}

static ALWAYS_INLINE struct entry *set_of(uint32_t parent, uintptr_t frame)
{
    /* Relaxed: a stale mask only misses. */
    uint64_t mask = atomic_load_explicit(&set_mask, memory_order_relaxed);
    return &cache[((frame + ((uint64_t)parent << 20)) * HASH_MULTIPLIER >> 40 & mask) * WAYS];
}

/* Relaxed, here and below: an entry validates itself, and nothing else is published with it. */
static ALWAYS_INLINE uint32_t cache_find(uint32_t parent, uintptr_t frame)
{
    struct entry *set = set_of(parent, frame);
    for (int way = 0; way < WAYS; way++) {
        uint64_t link = atomic_load_explicit(&set[way].link, memory_order_relaxed);
        uint64_t check = atomic_load_explicit(&set[way].check, memory_order_relaxed);
        if (link >> 32 == parent && (check ^ link * HASH_MULTIPLIER) == frame)
            return (uint32_t)link;
    }
    return 0;
}

/* Old nodes lie near the roots, where one lost means many defined again. So the newest goes. */
static void cache_add(uint32_t parent, uintptr_t frame, uint32_t id)
{
    struct entry *set = set_of(parent, frame);
    struct entry *victim = set;
    for (struct entry *entry = set; entry < set + WAYS && (uint32_t)victim->link; entry++) {
        if ((uint32_t)entry->link - 1 > (uint32_t)victim->link - 1)
            victim = entry;
    }
    /* Now and then any goes, so that the cache follows a program into a new phase. */
    uint64_t chance = id * HASH_MULTIPLIER;
    if ((uint32_t)victim->link && chance >> 61 == 0)
        victim = &set[(chance >> 32) % WAYS];
    uint64_t link = (uint64_t)parent << 32 | id;
    atomic_store_explicit(&victim->link, link, memory_order_relaxed);
    atomic_store_explicit(&victim->check, frame ^ link * HASH_MULTIPLIER, memory_order_relaxed);
}

/* Most entries are then looked for in another set, and their stacks are defined once more. */
static void cache_grow_for(uint64_t node_count)
{
    uint64_t mask = set_mask;
    if (node_count <= mask * WAYS / 2 || mask + 1 == set_limit)
        return;
    uint64_t sets = MIN((mask + 1) * 8, set_limit);
    usage_populate(cache, sets * WAYS * sizeof(*cache));
    ATOMIC_RAISE(&set_mask, sets - 1);
}

void stacks_forget(struct address_range code)
{
    for (struct entry *entry = cache; entry < cache + (set_mask + 1) * WAYS; entry++) {
        uint64_t link = atomic_load_explicit(&entry->link, memory_order_relaxed);
        if (link && address_range_holds(code, entry->check ^ link * HASH_MULTIPLIER))
            entry->link = 0;
    }
    generation++;
}

/* Extends the memo over the frames that have ids already. */
static ALWAYS_INLINE void find_known(struct stack_memo *memo, const struct unwind_stack *stack)
{
    uint32_t current = atomic_load_explicit(&generation, memory_order_relaxed);
    uint32_t known = memo->generation == current ? MIN(stack->unchanged, memo->count) : 0;
    uint32_t id = known ? memo->ids[known - 1] : 0;
    while (known < stack->count && (id = cache_find(id, stack->frames[known])))
        memo->ids[known++] = id;
    memo->count = known;
    memo->generation = current;
}

static bool define(struct thread *thread, const uintptr_t *frames, uint32_t count)
{
    struct stack_memo *memo = &thread->memo;
    uint32_t parent = memo->count ? memo->ids[memo->count - 1] : 0;
    for (uint32_t i = 0; i < count; i++)
        modules_note(thread, frames[i]);

    uint64_t first = atomic_fetch_add(&last_id, count) + 1;
    if (first + count > UINT32_MAX ||
        !writer_put_stack(&thread->writer, first, parent, frames, count))
        return false;

    cache_grow_for(first + count);
    for (uint32_t i = 0; i < count; i++) {
        cache_add(parent, frames[i], first + i);
        parent = memo->ids[memo->count++] = first + i;
    }
    return true;
}

static uint32_t intern(struct thread *thread, const struct unwind_stack *stack)
{
    struct stack_memo *memo = &thread->memo;
    find_known(memo, stack);
    while (memo->count < stack->count) {
        uint32_t count = MIN(stack->count - memo->count, FRAMES_IN_RECORD);
        if (!define(thread, stack->frames + memo->count, count))
            return 0;
    }
    return memo->count ? memo->ids[memo->count - 1] : 0;
}

uint32_t stack_of_registers(struct thread *thread, const struct unwind_registers *registers,
                            uint32_t *flags)
{
    struct unwind_stack stack;
    unwinder_walk(thread->unwinder, registers, &stack);
    if (stack.recovered)
        *flags |= DUMP_SAMPLE_RECOVERED;
    return intern(thread, &stack);
}

struct hook_walk {
    struct thread *thread;
    struct unwind_registers registers;
    struct unwind_stack stack;
    bool is_walked;
    uint32_t id;
};

static void finish_hook_walk(void *argument)
{
    struct hook_walk *walk = argument;
    struct unwind_stack *stack = &walk->stack;
    if (!walk->is_walked) {
        unwinder_walk(walk->thread->unwinder, &walk->registers, stack);
        while (stack->count > 1 && modules_is_own_code(stack->frames[stack->count - 1]))
            stack->count--;
        stack->unchanged = MIN(stack->unchanged, stack->count);
    }
    walk->id = intern(walk->thread, stack);
}

static ALWAYS_INLINE uint32_t walk_from_hook(struct thread *thread, const struct caller *caller,
                                             struct hook_walk *walk)
{
    walk->stack = (struct unwind_stack){0};
    arch_registers_of_caller(caller, &walk->registers);
    walk->is_walked = unwinder_walk_cached(thread->unwinder, &walk->registers, &walk->stack);
    if (LIKELY(walk->is_walked)) {
        find_known(&thread->memo, &walk->stack);
        if (LIKELY(thread->memo.count == walk->stack.count))
            return thread->memo.ids[walk->stack.count - 1];
    } else {
        /* The caller's other registers are to be found only by unwinding the hook's own frames. */
        arch_registers_here(&walk->registers);
    }
    walk->thread = thread;
    thread_run(thread, finish_hook_walk, walk);
    return walk->id;
}

uint32_t stack_of_caller(struct thread *thread, const struct caller *caller)
{
    struct hook_walk walk;
    return walk_from_hook(thread, caller, &walk);
}

uint32_t stack_of_caller_with_hash(struct thread *thread, const struct caller *caller,
                                   uint64_t *hash)
{
    struct hook_walk walk;
    uint32_t id = walk_from_hook(thread, caller, &walk);
    *hash = 0;
    for (uint32_t i = 0; i < walk.stack.count; i++)
        *hash = hash_add(*hash, walk.stack.frames[i]);
    return id;
}
