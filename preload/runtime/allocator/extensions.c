#include "preload/runtime/allocator/extensions.h"

#include <string.h>

#include "preload/dump/process.h"
#include "preload/runtime/allocator/hook_macros.h"

/* Each of these functions takes up to six words, so the hooks pass on six. */
#define PARAMETERS (size_t a, size_t b, size_t c, size_t d, size_t e, size_t f)
#define ARGUMENTS (a, b, c, d, e, f)

/* Returns a new block. */
#define NEW(name, size)                    \
    static void *(*next_##name)PARAMETERS; \
    DEFINE_ALLOCATING_HOOK(static, name, PARAMETERS, ARGUMENTS, size, true)

/* Frees its first argument. */
#define FREE(name)                                      \
    static void (*next_##name)(void *, size_t, size_t); \
    DEFINE_FREEING_HOOK(static, name, (void *block, size_t b, size_t c), (block, b, c), true)

/* Like realloc. `keeps` is false if it frees the block even when it fails. */
#define RESIZE(name, block, size, keeps)   \
    static void *(*next_##name)PARAMETERS; \
    DEFINE_RESIZING_HOOK(static, name, PARAMETERS, ARGUMENTS, (void *)(block), size, keeps)

/* Like posix_memalign. */
#define STORE(name)                                     \
    static int (*next_##name)(void **, size_t, size_t); \
    DEFINE_STORING_HOOK(static, name)

/* Returns a string, which is a new block if `is_new`. */
#define COPY(name, is_new)                                                   \
    static char *(*next_##name)PARAMETERS;                                   \
    static char *name PARAMETERS                                             \
    {                                                                        \
        char *copy = next_##name ARGUMENTS;                                  \
        if (copy && (is_new))                                                \
            count_block(copy, strlen(copy) + 1, &THIS_CALLER(), DUMP_ALLOC); \
        return copy;                                                         \
    }

/* Its hook is written out below. */
#define OTHER(name)

/* clang-format off */
#define JEMALLOC(NEW, FREE, RESIZE, STORE, COPY, OTHER)                                            \
    NEW(mallocx, a) RESIZE(rallocx, a, b, true) OTHER(xallocx) FREE(dallocx) FREE(sdallocx)

#define TCMALLOC(NEW, FREE, RESIZE, STORE, COPY, OTHER)                                            \
    NEW(tc_malloc, a) NEW(tc_malloc_skip_new_handler, a) NEW(tc_calloc, (a * b))                   \
    NEW(tc_memalign, b) NEW(tc_valloc, a) NEW(tc_pvalloc, a) STORE(tc_posix_memalign)              \
    RESIZE(tc_realloc, a, b, true) FREE(tc_free) FREE(tc_free_sized) FREE(tc_cfree)                \
    NEW(tc_new, a) NEW(tc_new_nothrow, a) NEW(tc_new_aligned, a) NEW(tc_new_aligned_nothrow, a)    \
    NEW(tc_newarray, a) NEW(tc_newarray_nothrow, a) NEW(tc_newarray_aligned, a)                    \
    NEW(tc_newarray_aligned_nothrow, a)                                                            \
    FREE(tc_delete) FREE(tc_delete_nothrow) FREE(tc_delete_sized) FREE(tc_delete_aligned)          \
    FREE(tc_delete_aligned_nothrow) FREE(tc_delete_sized_aligned)                                  \
    FREE(tc_deletearray) FREE(tc_deletearray_nothrow) FREE(tc_deletearray_sized)                   \
    FREE(tc_deletearray_aligned) FREE(tc_deletearray_aligned_nothrow)                              \
    FREE(tc_deletearray_sized_aligned)

/* These also exist as mi_heap_NAME, with a heap as the first argument. */
#define MIMALLOC_FAMILY(NEW, RESIZE, COPY, mi, x, y, z)                                            \
    NEW(mi##malloc, x) NEW(mi##malloc_small, x) NEW(mi##malloc_aligned, x)                         \
    NEW(mi##malloc_aligned_at, x) NEW(mi##zalloc, x) NEW(mi##zalloc_aligned, x)                    \
    NEW(mi##zalloc_aligned_at, x) NEW(mi##mallocn, ((x) * (y))) NEW(mi##calloc, ((x) * (y)))       \
    NEW(mi##calloc_aligned, ((x) * (y))) NEW(mi##calloc_aligned_at, ((x) * (y)))                   \
    RESIZE(mi##realloc, x, y, true) RESIZE(mi##reallocf, x, y, false)                              \
    RESIZE(mi##realloc_aligned, x, y, true) RESIZE(mi##realloc_aligned_at, x, y, true)             \
    RESIZE(mi##rezalloc, x, y, true) RESIZE(mi##rezalloc_aligned, x, y, true)                      \
    RESIZE(mi##rezalloc_aligned_at, x, y, true) RESIZE(mi##reallocn, x, product(y, z), true)       \
    RESIZE(mi##recalloc, x, product(y, z), true)                                                   \
    RESIZE(mi##recalloc_aligned, x, product(y, z), true)                                           \
    RESIZE(mi##recalloc_aligned_at, x, product(y, z), true)                                        \
    COPY(mi##strdup, true) COPY(mi##strndup, true) COPY(mi##realpath, !(y))

#define MIMALLOC(NEW, FREE, RESIZE, STORE, COPY, OTHER)                                            \
    MIMALLOC_FAMILY(NEW, RESIZE, COPY, mi_, a, b, c)                                               \
    MIMALLOC_FAMILY(NEW, RESIZE, COPY, mi_heap_, b, c, d)                                          \
    NEW(mi_zalloc_small, a) NEW(mi_memalign, b) NEW(mi_aligned_alloc, b) NEW(mi_valloc, a)         \
    NEW(mi_pvalloc, a) STORE(mi_posix_memalign) COPY(mi_mbsdup, true)                              \
    NEW(mi_new, a) NEW(mi_new_nothrow, a) NEW(mi_new_aligned, a) NEW(mi_new_aligned_nothrow, a)    \
    NEW(mi_new_n, (a * b)) NEW(mi_heap_alloc_new, b) NEW(mi_heap_alloc_new_n, (b * c))             \
    RESIZE(mi_new_realloc, a, b, true) RESIZE(mi_new_reallocn, a, product(b, c), true)             \
    RESIZE(mi_reallocarray, a, product(b, c), true) OTHER(mi_reallocarr)                           \
    RESIZE(mi_aligned_recalloc, a, product(b, c), true)                                            \
    RESIZE(mi_aligned_offset_recalloc, a, product(b, c), true)                                     \
    FREE(mi_free) FREE(mi_free_size) FREE(mi_free_aligned) FREE(mi_free_size_aligned)              \
    FREE(mi_cfree) OTHER(mi_heap_destroy)

/* Functions of some libc, which an allocator may replace without calling malloc's family. */
#define ANY_ALLOCATOR(NEW, FREE, RESIZE, STORE, COPY, OTHER)                                       \
    FREE(free_sized) FREE(free_aligned_sized) FREE(cfree) FREE(vfree) FREE(__libc_free)            \
    RESIZE(reallocf, a, b, false) COPY(strdup, true) COPY(strndup, true)
/* clang-format on */

#define FOR_EACH_EXTENSION(...) \
    JEMALLOC(__VA_ARGS__) TCMALLOC(__VA_ARGS__) MIMALLOC(__VA_ARGS__) ANY_ALLOCATOR(__VA_ARGS__)

/* Never 0 by overflow, since a resize to 0 bytes counts as a free. */
static inline size_t product(size_t count, size_t size)
{
    size_t bytes;
    return __builtin_mul_overflow(count, size, &bytes) ? PTRDIFF_MAX : bytes;
}

/* For a block whose size is known only after the call. */
static void count_block(void *block, size_t size, const struct caller *caller, uint8_t kind)
{
    if (heap_is_due(size)) {
        heap_uncount(size);
        heap_allocated(block, size, caller, kind);
    }
}

static bool note_free(void *block)
{
    return sampled_blocks_may_hold(block) && heap_freeing(block);
}

/* Each hook is hook_NAME, because some of the names are declared by libc. */
#define HOOK_NEW(name, size) NEW(hook_##name, size)
#define HOOK_FREE(name) FREE(hook_##name)
#define HOOK_RESIZE(name, block, size, keeps) RESIZE(hook_##name, block, size, keeps)
#define HOOK_STORE(name) STORE(hook_##name)
#define HOOK_COPY(name, is_new) COPY(hook_##name, is_new)
FOR_EACH_EXTENSION(HOOK_NEW, HOOK_FREE, HOOK_RESIZE, HOOK_STORE, HOOK_COPY, OTHER)

static size_t (*next_hook_xallocx)(void *, size_t, size_t, int);

/* Resizes in place, to between `size` and `size + extra` bytes, and returns the real size. */
static size_t hook_xallocx(void *block, size_t size, size_t extra, int flags)
{
    size_t real_size = next_hook_xallocx(block, size, extra, flags);
    if (real_size >= size) {
        note_free(block);
        count_block(block, size + MIN(extra, real_size - size), &THIS_CALLER(), DUMP_REALLOC);
    }
    return real_size;
}

static int (*next_hook_mi_reallocarr)(void **, size_t, size_t);

static int hook_mi_reallocarr(void **block, size_t count, size_t size)
{
    void *old = block ? *block : NULL;
    bool was_recorded = note_free(old);
    int error = next_hook_mi_reallocarr(block, count, size);
    if (error && was_recorded)
        heap_free_failed(old);
    if (!error && block)
        count_block(*block, count * size, &THIS_CALLER(), old ? DUMP_REALLOC : DUMP_ALLOC);
    return error;
}

/* mimalloc gives a block's start. For an aligned block, the program had an address inside it. */
static bool note_destroyed(const void *heap, const void *area, void *block, size_t size,
                           void *unused)
{
    (void)heap, (void)area, (void)unused;
    uintptr_t start = (uintptr_t)block;
    for (uintptr_t address = start; address && address - start < size;
         address += address & -address)
        note_free((void *)address);
    return true;
}

static void (*next_hook_mi_heap_destroy)(void *);

/* Frees all the blocks of a heap. */
static void hook_mi_heap_destroy(void *heap)
{
    bool mi_heap_visit_blocks(const void *heap, bool all_blocks,
                              __typeof__(note_destroyed) *visitor, void *argument);
    __typeof__(mi_heap_visit_blocks) *visit = NEXT(mi_heap_visit_blocks);
    if (heap && visit && process_has_mode(DUMP_MODE_HEAP) && process_is_recording())
        visit(heap, true, note_destroyed, NULL);
    next_hook_mi_heap_destroy(heap);
}

/* Calls, not a table: its relocations would slow the start of every process. */
#define VISIT_1(name) visit(#name, hook_##name, (void **)&next_hook_##name);
#define VISIT(name, ...) visit(#name, hook_##name, (void **)&next_hook_##name);

void extensions_for_each(extension_visitor *visit)
{
    FOR_EACH_EXTENSION(VISIT, VISIT_1, VISIT, VISIT_1, VISIT, VISIT_1)
}
