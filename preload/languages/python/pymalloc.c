/*
 * Samples the small objects that pymalloc serves from its arenas, through CPython's documented
 * allocator hooks. They are recorded as pool blocks, and the arenas as an allocator's mappings.
 *
 * Initialization may replace the object allocator, but it leaves the arena allocator alone. So the
 * object allocator is wrapped when pymalloc asks for its first arena.
 */
#include <sys/mman.h>

#include "preload/languages/python/python.h"
#include "preload/sources/heap/heap.h"
#include "preload/sources/heap/mappings.h"
#include "preload/sys/next.h"

enum {
    DOMAIN_MEMORY = 1,
    DOMAIN_OBJECTS = 2,
    /* Less is for a thread's stack of Python frames, which shares the arena allocator. */
    MIN_ARENA_BYTES = 256 << 10,
};

/* PyMemAllocatorEx */
struct allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void *(*allocate_zeroed)(void *context, size_t count, size_t size);
    void *(*resize)(void *context, void *block, size_t size);
    void (*release)(void *context, void *block);
};

/* PyObjectArenaAllocator */
struct arena_allocator {
    void *context;
    void *(*allocate)(void *context, size_t size);
    void (*release)(void *context, void *arena, size_t size);
};

static struct allocator next; /* its functions serve both domains */
static void (*get_allocator)(int domain, struct allocator *allocator);
static void (*set_allocator)(int domain, const struct allocator *allocator);

static ALWAYS_INLINE bool is_pooled(size_t size)
{
    return LIKELY(size - 1 < MAX_POOLED_BYTES);
}

static ALWAYS_INLINE void *as_pool_block(void *block)
{
    return block ? (void *)((uintptr_t)block | DUMP_POOL_BLOCK) : NULL;
}

static NOINLINE void *slow_allocate(void *context, size_t size)
{
    heap_uncount(size);
    void *block = next.allocate(context, size);
    heap_allocated(as_pool_block(block), size, &THIS_CALLER(), DUMP_ALLOC);
    return block;
}

static void *allocate(void *context, size_t size)
{
    if (is_pooled(size) && heap_is_due(size))
        return slow_allocate(context, size);
    return next.allocate(context, size);
}

static NOINLINE void *slow_allocate_zeroed(void *context, size_t count, size_t size)
{
    heap_uncount(count * size);
    void *block = next.allocate_zeroed(context, count, size);
    heap_allocated(as_pool_block(block), count * size, &THIS_CALLER(), DUMP_ALLOC);
    return block;
}

static void *allocate_zeroed(void *context, size_t count, size_t size)
{
    if (is_pooled(count * size) && heap_is_due(count * size))
        return slow_allocate_zeroed(context, count, size);
    return next.allocate_zeroed(context, count, size);
}

/* A block that came from malloc stays there when it shrinks, and the realloc hook counts it. */
static NOINLINE void *resize_to_pooled(void *context, void *block, size_t size)
{
    uint64_t count_before = heap_thread_totals().count;
    void *moved = next.resize(context, block, size);
    if (heap_thread_totals().count == count_before && heap_is_due(size)) {
        heap_uncount(size);
        heap_allocated(as_pool_block(moved), size, &THIS_CALLER(),
                       block ? DUMP_REALLOC : DUMP_ALLOC);
    }
    return moved;
}

/* Ends in a tail call, since the realloc hook ignores calls from the library's own code. */
static void *resize(void *context, void *block, size_t size)
{
    if (sampled_blocks_may_hold(block))
        heap_freeing(as_pool_block(block));
    return is_pooled(size) ? resize_to_pooled(context, block, size)
                           : next.resize(context, block, size);
}

static NOINLINE void slow_release(void *context, void *block)
{
    heap_freeing(as_pool_block(block));
    next.release(context, block);
}

static void release(void *context, void *block)
{
    if (sampled_blocks_may_hold(block))
        slow_release(context, block);
    else
        next.release(context, block);
}

/* The hooks pass each domain's own context on. */
static void wrap_object_allocator(void)
{
    get_allocator(DOMAIN_OBJECTS, &next);
    for (int domain = DOMAIN_MEMORY; domain <= DOMAIN_OBJECTS; domain++) {
        struct allocator current;
        get_allocator(domain, &current);
        if (current.allocate == next.allocate)
            set_allocator(domain, &(struct allocator){current.context, allocate, allocate_zeroed,
                                                      resize, release});
    }
}

static void note_pages(void *start, size_t size, bool is_mapped)
{
    uintptr_t first = (uintptr_t)start / MIN_PAGE_BYTES;
    for (uintptr_t page = first; page < first + size / MIN_PAGE_BYTES; page++)
        atomic_store_explicit(&python_known_pages[page % KNOWN_PAGE_SLOTS], is_mapped ? page : 0,
                              memory_order_relaxed);
}

/* As CPython's own, but past the mmap hook. Stacks of frames are not recorded, like C stacks. */
static void *allocate_arena(void *context, size_t size)
{
    (void)context;
    static bool was_called;
    /* Where pymalloc is in use, its first arena comes before any frame. */
    if (!was_called) {
        was_called = true;
        if (size >= MIN_ARENA_BYTES)
            wrap_object_allocator();
    }
    void *arena =
        NEXT(mmap)(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED)
        return NULL;
    note_pages(arena, size, true);
    if (size >= MIN_ARENA_BYTES)
        mappings_mapped(arena, size, DUMP_MAP_ALLOCATOR, -1, &THIS_CALLER());
    return arena;
}

static void release_arena(void *context, void *arena, size_t size)
{
    (void)context;
    if (!arena)
        return;
    if (size >= MIN_ARENA_BYTES)
        mappings_unmapping(arena, size);
    note_pages(arena, size, false);
    NEXT(munmap)(arena, size);
}

void python_hook_allocator(void)
{
    void (*set_arena_allocator)(const struct arena_allocator *) =
        next_find_in(python.map, "PyObject_SetArenaAllocator");
    get_allocator = next_find_in(python.map, "PyMem_GetAllocator");
    set_allocator = next_find_in(python.map, "PyMem_SetAllocator");
    /* Another library's constructor may have initialized the interpreter already. */
    if (process_has_mode(DUMP_MODE_HEAP) && set_arena_allocator && get_allocator && set_allocator &&
        !python.main_interpreter())
        set_arena_allocator(&(struct arena_allocator){NULL, allocate_arena, release_arena});
}
