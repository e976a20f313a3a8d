/*
 * Finds the functions that the hooks forward to. Unlike dlsym, this takes no lock, allocates
 * nothing and leaves dlerror alone, so it may be used anywhere, also before the library starts.
 */
#ifndef PROFINJ_SYS_NEXT_H
#define PROFINJ_SYS_NEXT_H

#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* The definition that the program would have without this library, or NULL. */
void *next_find(const char *name);

/* The definition in one object, or NULL. */
void *next_find_in(const struct link_map *map, const char *name);

/* The first definition in the process, which may be this library's, or NULL. */
void *next_find_first(const char *name);

/* The first module after this library that defines a name, or NULL. */
const struct link_map *next_module(const char *name);

/*
 * For redirect.h, one thread at a time: the above go on finding `function` after its symbol
 * has changed. False if there is no room.
 */
bool next_keep_definition(const Elf64_Sym *symbol, void *function);

/*
 * Removes the `withdrawn` names from the library's exports. Also makes each EXPORT_SINCE hook
 * visible to dlsym if libc has the function. Only at start-up.
 */
void next_adjust_exports(const char *const withdrawn[], size_t withdrawn_count);

/*
 * Binds the library's calls of memcpy, strlen and the like to libc. A sanitizer's or the program's
 * versions are not safe in a signal handler, and would see the library's memory. Only at start-up.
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

/*
 * Begins the hook of a function that came with a glibc after 2.28. It gets glibc's version, but not
 * as the default. So only a caller that was linked against such a glibc binds to it, and one that
 * probes for the function, by dlsym or a weak reference, does not find it where libc lacks it.
 * The version must be in exports.map.
 */
#define EXPORT_SINCE(version, type, name, parameters)                  \
    type name parameters;                                              \
    EXPORT type versioned_##name parameters;                           \
    __asm__(".symver versioned_" #name ", " #name "@GLIBC_" #version); \
    type versioned_##name parameters

#endif
