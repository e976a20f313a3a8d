#include "analyzer/base/alloc.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

void alloc_fail(void)
{
    fputs("profinj: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

static void *checked(void *pointer)
{
    if (!pointer)
        alloc_fail();
    return pointer;
}

void *xmalloc(size_t size)
{
    return checked(malloc(size ? size : 1));
}

void *xcalloc(size_t count, size_t size)
{
    return checked(calloc(count ? count : 1, size ? size : 1));
}

void *xreallocarray(void *items, size_t count, size_t size)
{
    return checked(reallocarray(items, count ? count : 1, size ? size : 1));
}

char *xstrdup(const char *text)
{
    return checked(strdup(text));
}

char *xstrndup(const char *text, size_t length)
{
    return checked(strndup(text, length));
}

char *xvasprintf(const char *format, va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        alloc_fail();
    return text;
}

char *xasprintf(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = xvasprintf(format, arguments);
    va_end(arguments);
    return text;
}

void *array_reserve(void *items, size_t size, size_t needed, size_t *capacity)
{
    if (items && needed <= *capacity)
        return items;
    size_t grown = *capacity < 4 ? 8 : *capacity * 2;
    if (grown < needed)
        grown = needed;
    char *moved = xreallocarray(items, grown, size);
    memset(moved + *capacity * size, 0, (grown - *capacity) * size);
    *capacity = grown;
    return moved;
}

void *pages_resize(void *pages, size_t old_size, size_t size)
{
    pages = pages ? mremap(pages, old_size, size, MREMAP_MAYMOVE)
                  : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        alloc_fail();
    madvise(pages, size, MADV_HUGEPAGE);
    return pages;
}

void pages_free(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}
