/* Allocation that never returns NULL: when memory runs out, the analyzer says so and exits. */
#ifndef PROFINJ_BASE_ALLOC_H
#define PROFINJ_BASE_ALLOC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

_Noreturn void alloc_fail(void);

__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *items, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t length);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *xasprintf(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *xvasprintf(const char *format,
                                                                        va_list arguments);

/* Returns `items`, moved if need be, with room for `needed` of them. New room is zero. */
__attribute__((returns_nonnull)) void *array_reserve(void *items, size_t size, size_t needed,
                                                     size_t *capacity);

/*
 * For a table that is read at random: whole pages, and huge ones where it is large. `pages` may be
 * NULL. New room is zero.
 */
__attribute__((returns_nonnull)) void *pages_resize(void *pages, size_t old_size, size_t size);
void pages_free(void *pages, size_t size);

/* Appends one item to a growing array, and gives its address. */
#define ARRAY_PUSH(items, count, capacity)                                         \
    ((items) = array_reserve((items), sizeof(*(items)), (count) + 1, &(capacity)), \
     &(items)[(count)++])

static inline void free_indirect(void *pointer)
{
    free(*(void **)pointer);
}

/* Frees a local pointer at the end of its scope. */
#define AUTO_FREE __attribute__((cleanup(free_indirect)))

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Orders two numbers, for qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
