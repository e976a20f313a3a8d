/*
 * The computed rules, shared by all threads. It never blocks: a lookup that races with a write
 * misses, and a write that races with another is dropped. May be used anywhere.
 */
#ifndef PROFINJ_UNWIND_RULES_RULE_CACHE_H
#define PROFINJ_UNWIND_RULES_RULE_CACHE_H

#include <stdatomic.h>
#include <string.h>

#include "preload/common/compiler.h"
#include "preload/unwind/rules/rule.h"

enum rule_method {
    RULE_BY_TABLES,
    RULE_BY_ANALYSIS,
    RULE_BY_PROLOGUE, /* gives a frame size, not a caller; see prologue.h */
};

enum {
    RULE_WORDS = sizeof(struct rule) / sizeof(uint64_t),
    RULE_CACHE_SETS = 1 << 12,
    RULE_CACHE_WAYS = 4,
    RULE_KEY_SHIFT = 3,
    RULE_VERSION_BITS = 64 - ARCH_ADDRESS_BITS - RULE_KEY_SHIFT,
};

struct rule_entry {
    /* The key, above a version that is odd while the words are being written. */
    _Atomic uint64_t tag;
    _Atomic uint64_t words[RULE_WORDS];
};

extern HIDDEN struct rule_entry rule_cache[RULE_CACHE_SETS][RULE_CACHE_WAYS];

/* The number of sets in use, less one. It starts small, because each touched page faults. */
extern HIDDEN _Atomic uint64_t rule_cache_mask;

/* Counts the calls of rule_cache_forget(). */
extern HIDDEN _Atomic uint32_t rule_cache_generation;

/* Never 0 for an address that can hold code. */
static inline uint64_t rule_key(uintptr_t pc, bool after_call, enum rule_method method)
{
    return pc << RULE_KEY_SHIFT | method << 1 | after_call;
}

static inline bool rule_address_is_valid(uintptr_t pc)
{
    return pc >= MIN_PAGE_BYTES && pc >> ARCH_ADDRESS_BITS == 0;
}

static inline struct rule_entry *rule_cache_set(uint64_t key)
{
    /* Relaxed: a stale mask only misses. */
    uint64_t mask = atomic_load_explicit(&rule_cache_mask, memory_order_relaxed);
    return rule_cache[key * HASH_MULTIPLIER >> 40 & mask];
}

/* Fills the first `words` words of the rule. */
static inline bool rule_cache_find(uint64_t key, int words, struct rule *rule)
{
    struct rule_entry *entry = rule_cache_set(key);
    for (int way = 0; way < RULE_CACHE_WAYS; way++, entry++) {
        /*
         * A sequence lock: the words count only if the tag is the same before and after them.
         * Acquire keeps each load ahead of the later ones, so the last may be relaxed.
         */
        uint64_t tag = atomic_load_explicit(&entry->tag, memory_order_acquire);
        if (UNLIKELY(tag >> RULE_VERSION_BITS != key))
            continue;
        uint64_t copy[RULE_WORDS];
        for (int i = 0; i < words; i++)
            copy[i] = atomic_load_explicit(&entry->words[i], memory_order_acquire);
        memcpy(rule, copy, words * sizeof(*copy));
        return atomic_load_explicit(&entry->tag, memory_order_relaxed) == tag;
    }
    return false;
}

void rule_cache_store(uint64_t key, const struct rule *rule);
void rule_cache_forget(uintptr_t start, uintptr_t end);

#endif
