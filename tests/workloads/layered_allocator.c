/*
 * With -DLIBRARY, calloc and aligned_alloc that are built on other public functions; -DWHOLE adds
 * malloc and free. Otherwise a program that makes COUNT blocks of 1000 bytes with each.
 */
#include <malloc.h>

#include "workload.h"

#ifdef LIBRARY
#ifdef WHOLE
void *__libc_malloc(size_t size);
void __libc_free(void *block);

void *malloc(size_t size)
{
    return __libc_malloc(size);
}

void free(void *block)
{
    __libc_free(block);
}
#endif

void *calloc(size_t count, size_t size)
{
    void *block = malloc(count * size);
    return block ? memset(block, 0, count * size) : NULL;
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return memalign(alignment, size);
}
#else
static NOINLINE void zeroed(void)
{
    free(calloc(10, 100));
    KEEP(0);
}

static NOINLINE void aligned(void)
{
    free(aligned_alloc(8, 1000));
    KEEP(0);
}

int main(void)
{
    for (int i = 0; i < COUNT; i++) {
        zeroed();
        aligned();
    }
}
#endif
