/*
 * Uses what an allocator offers beside malloc. Built with -DJEMALLOC, -DTCMALLOC or -DMIMALLOC, it
 * keeps 3000 bytes in keeps() and frees all else. Without, it prints which of the names it finds.
 */
#include <dlfcn.h>

#include "workload.h"

#if defined(JEMALLOC)
void *mallocx(size_t size, int flags);
void *rallocx(void *block, size_t size, int flags);
size_t xallocx(void *block, size_t size, size_t extra, int flags);
void dallocx(void *block, int flags);
void sdallocx(void *block, size_t size, int flags);
#define OWN_MALLOC(size) mallocx(size, 0)
#define OWN_REALLOC(block, size) rallocx(block, size, 0)
#define OWN_FREE(block, size) sdallocx(block, size, 0)
#define FREE_FUNCTION dallocx

static NOINLINE void special(void)
{
    void *block = mallocx(100000, 0);
    CHECK(xallocx(block, 100100, 0, 0) >= 100100);
    dallocx(block, 0);
}
#elif defined(TCMALLOC)
void *tc_malloc(size_t size);
void *tc_realloc(void *block, size_t size);
int tc_posix_memalign(void **block, size_t alignment, size_t size);
void *tc_new(size_t size);
void tc_delete(void *block);
void tc_free(void *block);
void tc_free_sized(void *block, size_t size);
#define OWN_MALLOC tc_malloc
#define OWN_REALLOC tc_realloc
#define OWN_FREE tc_free_sized
#define FREE_FUNCTION tc_free

static NOINLINE void special(void)
{
    void *block;
    CHECK(tc_posix_memalign(&block, 64, 100000) == 0);
    free(block);
    tc_delete(tc_new(100100));
    KEEP(0);
}
#elif defined(MIMALLOC)
#include <mimalloc.h>
#define OWN_MALLOC mi_zalloc
#define OWN_REALLOC(block, size) mi_reallocn(block, size, 1)
#define OWN_FREE mi_free_size
#define FREE_FUNCTION mi_free

static NOINLINE void special(void)
{
    mi_heap_t *heap = mi_heap_new();
    for (int i = 0; i < 100; i++) {
        KEEP(mi_heap_calloc(heap, 10, 100));
        KEEP(mi_heap_malloc_aligned(heap, 996, 512));
        KEEP(mi_heap_strdup(heap, "four"));
    }
    mi_heap_destroy(heap);
    KEEP(0);
}
#endif

#ifdef OWN_MALLOC
#define STRING(name) #name
#define NAME_OF(name) STRING(name)

typedef void free_function(void *block, int flags);
static void *volatile in_data = FREE_FUNCTION;

static NOINLINE void frees_in_every_way(void)
{
    free_function *looked_up = dlsym(RTLD_DEFAULT, NAME_OF(FREE_FUNCTION));
    CHECK(looked_up == in_data);
    OWN_FREE(malloc(1000), 1000);
    ((free_function *)in_data)(malloc(1000), 0);
    looked_up(malloc(1000), 0);
    free(OWN_REALLOC(malloc(1000), 2000));
    free(OWN_MALLOC(1000));
    KEEP(0);
}

static NOINLINE void keeps(void)
{
    KEEP(OWN_REALLOC(OWN_MALLOC(1000), 3000));
}

int main(void)
{
    frees_in_every_way();
    special();
    keeps();
}
#else
extern void sdallocx(void) __attribute__((weak));
extern void tc_free(void) __attribute__((weak));
extern void mi_free(void) __attribute__((weak));
#define PROBE(name) printf(#name " %d %d\n", name != NULL, dlsym(RTLD_DEFAULT, #name) != NULL)

int main(void)
{
    PROBE(sdallocx);
    PROBE(tc_free);
    PROBE(mi_free);
}
#endif
