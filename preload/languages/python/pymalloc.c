/*
 * Samples the small objects that pymalloc serves from its arenas, through CPython's documented
 * allocator hooks. The arenas are recorded as an allocator's mappings.
 *
 * A hook on every free is costly. So a block that may be sampled is diverted: it is asked for with
 * a size that pymalloc passes on to malloc, whose hooks then see it freed. Where that would take
 * too much memory or cannot work, frees are hooked, and the blocks recorded as those of a pool.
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
    /* From this sampling period on, diverted blocks add a few percent at most to the heap. */
    MIN_DIVERTING_PERIOD = 64 << 10,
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
static bool diverts;
static void (*get_allocator)(int domain, struct allocator *allocator);
static void (*set_allocator)(int domain, const struct allocator *allocator);

static ALWAYS_INLINE bool is_pooled(size_t size)
{
    return LIKELY(size - 1 < MAX_POOLED_BYTES);
}

/* The address under which a block is recorded. */
static ALWAYS_INLINE void *recorded_address(void *block)
{
    return block && !diverts ? (void *)((uintptr_t)block | DUMP_POOL_BLOCK) : block;
}

/* Allocates a block that may be sampled. `old` is the block to resize, or NULL. */
static NOINLINE void *slow_allocate(void *context, void *old, size_t size, bool is_zeroed)
{
    heap_uncount(size);
    /* The malloc hook must not count a diverted block as well. */
    struct heap_counter counter = heap_counter;
    heap_counter.countdown = UINT32_MAX;
    size_t asked = diverts ? MAX_POOLED_BYTES + 1 : size;
    void *block = old         ? next.resize(context, old, asked)
                  : is_zeroed ? next.allocate_zeroed(context, 1, asked)
                              : next.allocate(context, asked);
    heap_counter = counter;
    heap_allocated(recorded_address(block), size, &THIS_CALLER(), old ? DUMP_REALLOC : DUMP_ALLOC);
    return block;
}

static void *allocate(void *context, size_t size)
{
    if (is_pooled(size) && heap_is_due(size))
        return slow_allocate(context, NULL, size, false);
    return next.allocate(context, size);
}

static void *allocate_zeroed(void *context, size_t count, size_t size)
{
    size_t total;
    if (!__builtin_mul_overflow(count, size, &total) && is_pooled(total) && heap_is_due(total))
        return slow_allocate(context, NULL, total, true);
    return next.allocate_zeroed(context, count, size);
}

/* A block that came from malloc stays there when it shrinks, so the realloc hook would count it
 * too. */
static NOINLINE void *resize_uncounted(void *context, void *block, size_t size)
{
    struct heap_counter counter = heap_counter;
    heap_counter.countdown = UINT32_MAX;
    void *moved = next.resize(context, block, size);
    heap_counter = counter;
    return moved;
}

/* Ends in tail calls, since the hooks ignore calls from the library's own code. */
static void *resize(void *context, void *block, size_t size)
{
    if (!diverts && sampled_blocks_may_hold(block))
        heap_freeing(recorded_address(block));
    if (!is_pooled(size))
        return next.resize(context, block, size);
    if (heap_is_due(size))
        return slow_allocate(context, block, size, false);
    if (!block || python_is_in_known_page((uintptr_t)block))
        return next.resize(context, block, size);
    return resize_uncounted(context, block, size);
}

static NOINLINE void slow_release(void *context, void *block)
{
    heap_freeing(recorded_address(block));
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
    /* The debug allocator, which has a context, returns addresses inside malloc's blocks. */
    diverts = process.settings.heap_period >= MIN_DIVERTING_PERIOD && !next.context &&
              heap_hooks_come_first();
    for (int domain = DOMAIN_MEMORY; domain <= DOMAIN_OBJECTS; domain++) {
        struct allocator current;
        get_allocator(domain, &current);
        if (current.allocate == next.allocate)
            set_allocator(domain, &(struct allocator){current.context, allocate, allocate_zeroed,
                                                      resize, diverts ? next.release : release});
    }
}

static void note_pages(void *start, size_t size, bool is_mapped)
{
    uintptr_t first = (uintptr_t)start / MIN_PAGE_BYTES;
    /* Relaxed: the GIL orders it. */
    for (uintptr_t page = first; page < first + size / MIN_PAGE_BYTES; page++)
        atomic_store_explicit(&python_known_pages[page % KNOWN_PAGE_SLOTS], is_mapped ? page : 0,
                              memory_order_relaxed);
}

/* In every mode, arenas are hooked so that frames can be read in place. */
static bool is_recorded_arena(size_t size)
{
    return size >= MIN_ARENA_BYTES && process_has_mode(DUMP_MODE_HEAP);
}

/* As CPython's own, but past the mmap hook. Stacks of frames are not recorded, like C stacks. */
static void *allocate_arena(void *context, size_t size)
{
    (void)context;
    static bool was_called;
    /* Where pymalloc is in use, its first arena comes before any frame. */
    if (!was_called) {
        was_called = true;
        if (is_recorded_arena(size))
            wrap_object_allocator();
    }
    void *arena =
        NEXT(mmap)(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (arena == MAP_FAILED)
        return NULL;
    note_pages(arena, size, true);
    if (is_recorded_arena(size))
        mappings_mapped(arena, size, DUMP_MAP_ALLOCATOR, -1, &THIS_CALLER());
    return arena;
}

static void release_arena(void *context, void *arena, size_t size)
{
    (void)context;
    if (!arena)
        return;
    if (is_recorded_arena(size))
        mappings_unmapping(arena, size);
    note_pages(arena, size, false);
    /* A hook must not wait, so in this rare race only the pages are given back. */
    if (python_may_be_pinned())
        SYSCALL(SYS_madvise, arena, size, MADV_DONTNEED);
    else
        NEXT(munmap)(arena, size);
}

void python_hook_allocator(void)
{
    void (*set_arena_allocator)(const struct arena_allocator *) =
        next_find_in(python.map, "PyObject_SetArenaAllocator");
    get_allocator = next_find_in(python.map, "PyMem_GetAllocator");
    set_allocator = next_find_in(python.map, "PyMem_SetAllocator");
    /* Another library's constructor may have initialized the interpreter already. */
    if (set_arena_allocator && get_allocator && set_allocator && !python.main_interpreter()) {
        set_arena_allocator(&(struct arena_allocator){NULL, allocate_arena, release_arena});
        python_pins_start();
    }
}
