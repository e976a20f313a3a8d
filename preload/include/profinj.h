/*
 * profinj.h: optional marks for the profinj profiler, for C89 and C++98 onwards.
 *
 * There is nothing to link. When the program runs under libprofinj.so the marks are recorded, and
 * otherwise each costs one branch. Define PROFINJ_DISABLE to compile them out. Arguments are
 * evaluated once in every case, and names are copied.
 *
 *     PROFINJ_BEGIN("load"); ... PROFINJ_END("load");   a region; they nest, on any thread
 *     PROFINJ_SCOPE("step");                            a region to the end of the block
 *     profinj_measure("hash", function, argument);      the cost of one call of a small function
 *     profinj_pause(); ... profinj_resume();            leaves a stretch out of the profile
 *     profinj_alloc(block, size); profinj_free(block);  blocks of a pool or an arena
 *
 * `profinj regions` shows the results.
 */
#ifndef PROFINJ_H
#define PROFINJ_H

#include <stddef.h>

#if defined(__linux__) && !defined(PROFINJ_DISABLE)
#include <dlfcn.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

#define PROFINJ_INLINE_ \
    static __inline__ __attribute__((__always_inline__, __no_instrument_function__, __unused__))

#if defined(__linux__) && !defined(PROFINJ_DISABLE)

/* The library's functions, or zero without it. One copy serves a whole program or library. */
struct profinj_hooks_ {
    const char *(*begin)(const char *);
    void (*end)(const char *);
    double (*measure)(const char *, void (*)(void *), void *);
    void (*pause_recording)(void);
    void (*resume_recording)(void);
    void (*add_block)(void *, size_t);
    void (*remove_block)(void *);
    size_t is_resolved;
};

extern __attribute__((__weak__, __visibility__("hidden"))) struct profinj_hooks_ profinj_hooks_v1_;
/* NOLINTNEXTLINE(misc-definitions-in-headers): weak, so that the copies merge. */
struct profinj_hooks_ profinj_hooks_v1_;

PROFINJ_INLINE_ int profinj_find_(void *profinj_slot, const char *profinj_symbol)
{
    static void *profinj_everywhere; /* RTLD_DEFAULT, which only _GNU_SOURCE defines */
    void *profinj_address = dlsym(profinj_everywhere, profinj_symbol);
    __builtin_memcpy(profinj_slot, &profinj_address, sizeof profinj_address);
    if (profinj_address)
        return 1;
    /* The second call frees the message of the first. */
    (void)dlerror();
    (void)dlerror();
    return 0;
}

/* Weak references would not do: without PIE, the linker settles them as absent. */
static __attribute__((__constructor__(101), __no_instrument_function__)) void profinj_resolve_(void)
{
    if (profinj_hooks_v1_.is_resolved)
        return;
    profinj_hooks_v1_.is_resolved = 1;
    if (!profinj_find_(&profinj_hooks_v1_.end, "profinj_end"))
        return;
    profinj_find_(&profinj_hooks_v1_.begin, "profinj_begin");
    profinj_find_(&profinj_hooks_v1_.measure, "profinj_measure");
    profinj_find_(&profinj_hooks_v1_.resume_recording, "profinj_resume");
    profinj_find_(&profinj_hooks_v1_.pause_recording, "profinj_pause");
    profinj_find_(&profinj_hooks_v1_.remove_block, "profinj_free");
    profinj_find_(&profinj_hooks_v1_.add_block, "profinj_alloc");
}

/* The empty statement prevents a tail call, which would take the caller off the stack. */
#define PROFINJ_CALL_(hook, assignment, arguments)           \
    do {                                                     \
        if (__builtin_expect(!!profinj_hooks_v1_.hook, 0)) { \
            assignment profinj_hooks_v1_.hook arguments;     \
            __asm__ __volatile__("");                        \
        }                                                    \
    } while (0)

#else
#define PROFINJ_CALL_(hook, assignment, arguments) (void)0
#endif

#define PROFINJ_UNUSED_ __attribute__((__unused__))

/* Returns a name that lasts, for profinj_end(). */
PROFINJ_INLINE_ const char *profinj_begin(const char *profinj_name)
{
    PROFINJ_CALL_(begin, profinj_name =, (profinj_name));
    return profinj_name;
}

PROFINJ_INLINE_ void profinj_end(PROFINJ_UNUSED_ const char *profinj_name)
{
    PROFINJ_CALL_(end, (void), (profinj_name));
}

PROFINJ_INLINE_ void profinj_end_scope_(const char *const *profinj_name)
{
    profinj_end(*profinj_name);
}

/*
 * Calls the function until its cost is known, and returns the nanoseconds of one call. Without the
 * library it does not call the function, and returns -1.
 */
PROFINJ_INLINE_ double profinj_measure(PROFINJ_UNUSED_ const char *profinj_name,
                                       PROFINJ_UNUSED_ void (*profinj_function)(void *),
                                       PROFINJ_UNUSED_ void *profinj_argument)
{
    double profinj_ns = -1;
    PROFINJ_CALL_(measure, profinj_ns =, (profinj_name, profinj_function, profinj_argument));
    return profinj_ns;
}

/* These two apply to all threads, and do not nest. */
PROFINJ_INLINE_ void profinj_pause(void)
{
    PROFINJ_CALL_(pause_recording, (void), ());
}

PROFINJ_INLINE_ void profinj_resume(void)
{
    PROFINJ_CALL_(resume_recording, (void), ());
}

PROFINJ_INLINE_ void profinj_alloc(PROFINJ_UNUSED_ void *profinj_block,
                                   PROFINJ_UNUSED_ size_t profinj_size)
{
    PROFINJ_CALL_(add_block, (void), (profinj_block, profinj_size));
}

PROFINJ_INLINE_ void profinj_free(PROFINJ_UNUSED_ void *profinj_block)
{
    PROFINJ_CALL_(remove_block, (void), (profinj_block));
}

#ifdef __cplusplus
}
#endif

#define PROFINJ_BEGIN(name) ((void)profinj_begin(name))
#define PROFINJ_END(name) profinj_end(name)

#define PROFINJ_JOIN_(prefix, number) prefix##number
#define PROFINJ_SCOPE_NAME_(number) PROFINJ_JOIN_(profinj_scope_, number)

/* A declaration. The region also ends when an exception leaves the block. */
#define PROFINJ_SCOPE(name)                                                        \
    __attribute__((__cleanup__(profinj_end_scope_), __unused__)) const char *const \
    PROFINJ_SCOPE_NAME_(__COUNTER__) = profinj_begin(name)

#endif
