/* Attributes and small macros that the library uses throughout. */
#ifndef PROFINJ_COMMON_COMPILER_H
#define PROFINJ_COMMON_COMPILER_H

#include <stdint.h>

/* For a hook, or a function of profinj.h. All else is hidden. */
#define EXPORT __attribute__((visibility("default")))

/* Accessed with one load, and never through __tls_get_addr, which may allocate. */
#define THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

/* On a variable's declaration: address it directly, not through the GOT. */
#define HIDDEN __attribute__((visibility("hidden")))

#define NOINLINE __attribute__((noinline))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* a - b, or 0 if b is greater. */
#define SATURATING_SUB(a, b) ((a) > (b) ? (a) - (b) : 0)

/* 2^64 over the golden ratio. The upper bits of a product with it are a hash. */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15UL

/* Adds a word to the hash of a sequence. The high bits of the result are the best. */
static inline uint64_t hash_add(uint64_t hash, uint64_t word)
{
    return (hash ^ hash >> 32 ^ word) * HASH_MULTIPLIER;
}

/* Makes an atomic variable at least `least`. */
#define ATOMIC_RAISE(variable, least)                                                  \
    for (__auto_type seen_ = atomic_load(variable) + 0;                                \
         seen_ < (least) && !atomic_compare_exchange_weak(variable, &seen_, least);) { \
    }

#endif
