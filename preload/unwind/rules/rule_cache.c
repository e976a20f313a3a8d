#include "preload/unwind/rules/rule_cache.h"

enum {
    VERSION_MASK = (1 << RULE_VERSION_BITS) - 1
};

_Static_assert(sizeof(struct rule_entry) == 32, "two entries fill a cache line");

_Alignas(64) struct rule_entry rule_cache[1 << RULE_CACHE_SET_BITS][RULE_CACHE_WAYS];
_Atomic uint32_t rule_cache_generation;

/* Spares a program that has never been walked the page faults of a search. */
static atomic_bool used;

static struct rule_entry *choose_entry(uint64_t key)
{
    static _Atomic unsigned evictions;
    struct rule_entry *set = rule_cache_set(key);
    for (int way = 0; way < RULE_CACHE_WAYS; way++) {
        uint64_t present = atomic_load(&set[way].tag) >> RULE_VERSION_BITS;
        if (present == key || present == 0)
            return &set[way];
    }
    return &set[atomic_fetch_add(&evictions, 1) % RULE_CACHE_WAYS];
}

void rule_cache_store(uint64_t key, const struct rule *rule)
{
    atomic_store(&used, true);
    struct rule_entry *entry = choose_entry(key);
    uint64_t tag = atomic_load(&entry->tag);
    if (tag % 2 || !atomic_compare_exchange_strong(&entry->tag, &tag, (tag + 1) & VERSION_MASK))
        return;
    uint64_t words[RULE_WORDS];
    memcpy(words, rule, sizeof(words));
    for (int i = 0; i < RULE_WORDS; i++)
        atomic_store(&entry->words[i], words[i]);
    atomic_store(&entry->tag, key << RULE_VERSION_BITS | ((tag + 2) & VERSION_MASK));
}

void rule_cache_forget(uintptr_t start, uintptr_t end)
{
    if (!atomic_load(&used))
        return;
    for (size_t set = 0; set < 1 << RULE_CACHE_SET_BITS; set++) {
        for (int way = 0; way < RULE_CACHE_WAYS; way++) {
            struct rule_entry *entry = &rule_cache[set][way];
            uint64_t tag = atomic_load(&entry->tag);
            uintptr_t pc = tag >> (RULE_VERSION_BITS + RULE_KEY_SHIFT);
            if (pc && pc >= start && pc <= end)
                atomic_compare_exchange_strong(&entry->tag, &tag, (tag + 2) & VERSION_MASK);
        }
    }
    atomic_fetch_add(&rule_cache_generation, 1);
}
