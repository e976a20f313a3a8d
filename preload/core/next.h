/*
 * Finds the functions that the hooks forward to. Unlike dlsym, this takes no lock, allocates
 * nothing and leaves dlerror alone, so it may be used anywhere, also before the library starts.
 */
#ifndef PROFINJ_CORE_NEXT_H
#define PROFINJ_CORE_NEXT_H

#include <link.h>
#include <stdatomic.h>
#include <stddef.h>

/* The definition that the program would have without this library, or NULL. */
void *next_find(const char *name);

/* The definition in one object, or NULL. */
void *next_find_in(const struct link_map *map, const char *name);

/* The first definition in the process, which may be this library's, or NULL. */
void *next_find_first(const char *name);

/* The entry by which this library exports a name, or NULL. */
ElfW(Sym) * next_own_symbol(const char *name);

/*
 * Makes the library's calls of memcpy, strlen and their like reach libc's. Those of a sanitizer or
 * of the program are not safe in a handler, and would see the library's memory. Only at the start.
 */
void next_bind_string_functions(void);

static inline void *next_find_cached(void *_Atomic *cache, const char *name)
{
    /* Relaxed: every thread finds the same address. */
    void *function = atomic_load_explicit(cache, memory_order_relaxed);
    if (!function) {
        function = next_find(name);
        atomic_store_explicit(cache, function, memory_order_relaxed);
    }
    return function;
}

/* NEXT(close)(fd) calls libc's close, past the hook. */
#define NEXT(name)                                                 \
    __extension__({                                                \
        static void *_Atomic next_cache;                           \
        (__typeof__(&(name)))next_find_cached(&next_cache, #name); \
    })

#endif
