/* The contract of each of the allocator's entry points. */
#include <malloc.h>

#include "scenario.h"

static volatile size_t huge = SIZE_MAX / 2 + 2;

static void show_block(const char *call, void *block, size_t size, size_t alignment)
{
    printf("%s: %s, errno %d", call, block ? "a block" : "null", block ? 0 : errno);
    if (block) {
        printf(", misaligned by %zu, %s", (uintptr_t)block % alignment,
               malloc_usable_size(block) >= size ? "large enough" : "too small");
        memset(block, 1, malloc_usable_size(block));
    }
    putchar('\n');
    free(block);
}

#define TRY(call, size, alignment) show_block(#call, (errno = 0, call), size, alignment)

static void *by_posix_memalign(size_t alignment, size_t size)
{
    void *block = &block;
    errno = posix_memalign(&block, alignment, size);
    return errno ? NULL : block;
}

static void aligns(void)
{
    for (size_t size = 16; size < 1 << 24; size *= 32) {
        TRY(malloc(size), size, 16);
        TRY(calloc(size, 3), 3 * size, 16);
        TRY(realloc(malloc(20), size), size, 16);
        TRY(reallocarray(NULL, size, 2), 2 * size, 16);
        TRY(valloc(size), size, 4096);
        for (size_t alignment = 16; alignment <= 1 << 20; alignment *= 16) {
            TRY(memalign(alignment, size), size, alignment);
            TRY(aligned_alloc(alignment, (size + alignment - 1) & -alignment), size, alignment);
            TRY(by_posix_memalign(alignment, size), size, alignment);
        }
    }
    work();
}

static void fails(void)
{
    TRY(malloc(huge), 0, 1);
    TRY(malloc(huge * 2 - 3), 0, 1);
    TRY(calloc(huge, 2), 0, 1);
    TRY(reallocarray(NULL, huge, 2), 0, 1);
    TRY(memalign(64, huge), 0, 1);
    TRY(by_posix_memalign(64, huge), 0, 1);
    TRY(by_posix_memalign(24, 100), 0, 1);

    char *kept = calloc(1, 1 << 20);
    CHECK(kept);
    kept[5] = 42;
    CHECK(!realloc(kept, huge));
    SHOW(errno);
    SHOW(kept[5]);
    free(kept);
    work();
}

static void takes_zero(void)
{
    /* NOLINTBEGIN(clang-analyzer-optin.portability.UnixAPI) */
    TRY(malloc(0), 0, 1);
    TRY(calloc(0, 0), 0, 1);
    TRY(realloc(NULL, 0), 0, 1);
    TRY(realloc(malloc(1 << 20), 0), 0, 1);
    /* NOLINTEND(clang-analyzer-optin.portability.UnixAPI) */
    free(NULL);
    SHOW(malloc_usable_size(NULL));
    work();
}

SCENARIOS(SCENARIO(aligns), SCENARIO(fails), SCENARIO(takes_zero))
