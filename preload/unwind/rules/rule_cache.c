#include "preload/unwind/rules/rule_cache.h"

#include "preload/sys/memory.h"

enum {
    VERSION_MASK = (1 << RULE_VERSION_BITS) - 1,
    FIRST_SETS = 1 << 6,
    GROWTH = 4,
};

_Static_assert(sizeof(struct rule_entry) == 32, "two entries fill a cache line");

_Alignas(MIN_PAGE_BYTES) struct rule_entry rule_cache[RULE_CACHE_SETS][RULE_CACHE_WAYS];
_Atomic uint64_t rule_cache_mask = FIRST_SETS - 1;
_Atomic uint32_t rule_cache_generation;

static _Atomic uint64_t store_count;

static struct rule_entry *choose_entry(uint64_t key)
{
    struct rule_entry *set = rule_cache_set(key);
    for (int way = 0; way < RULE_CACHE_WAYS; way++) {
        uint64_t present = atomic_load(&set[way].tag) >> RULE_VERSION_BITS;
        if (present == key || present == 0)
            return &set[way];
    }
    return &set[atomic_load(&store_count) % RULE_CACHE_WAYS];
}

/* Fails if the entry no longer has this tag. */
static bool clear(struct rule_entry *entry, uint64_t tag)
{
    return atomic_compare_exchange_strong(&entry->tag, &tag, (tag + 2) & VERSION_MASK);
}

/* Returns the entry's new tag, or 0 if another writer has it. */
static uint64_t write_entry(struct rule_entry *entry, uint64_t key,
                            const uint64_t words[RULE_WORDS])
{
    uint64_t tag = atomic_load(&entry->tag);
    if (tag % 2 || !atomic_compare_exchange_strong(&entry->tag, &tag, (tag + 1) & VERSION_MASK))
        return 0;
    for (int i = 0; i < RULE_WORDS; i++)
        atomic_store(&entry->words[i], words[i]);
    tag = key << RULE_VERSION_BITS | ((tag + 2) & VERSION_MASK);
    atomic_store(&entry->tag, tag);
    return tag;
}

/* Its new set comes after the old one, so rule_cache_forget() meets one of the two copies. */
static void move_to_its_set(struct rule_entry *old, const struct rule_entry *old_set)
{
    uint64_t tag = atomic_load(&old->tag);
    uint64_t key = tag >> RULE_VERSION_BITS;
    uint64_t words[RULE_WORDS];
    for (int i = 0; i < RULE_WORDS; i++)
        words[i] = atomic_load(&old->words[i]);
    if (!key || rule_cache_set(key) == old_set || atomic_load(&old->tag) != tag)
        return;
    struct rule_entry *copy = choose_entry(key);
    uint64_t copy_tag = write_entry(copy, key, words);
    if (copy_tag && !clear(old, tag))
        clear(copy, copy_tag);
}

static void grow(uint64_t sets)
{
    /* A page that is read before it is written faults twice. */
    for (size_t set = sets; set < GROWTH * sets; set += MIN_PAGE_BYTES / sizeof(*rule_cache))
        atomic_fetch_add(&rule_cache[set][0].tag, 0);
    ATOMIC_RAISE(&rule_cache_mask, GROWTH * sets - 1);
    for (size_t set = 0; set < sets; set++) {
        for (int way = 0; way < RULE_CACHE_WAYS; way++)
            move_to_its_set(&rule_cache[set][way], rule_cache[set]);
    }
}

void rule_cache_store(uint64_t key, const struct rule *rule)
{
    uint64_t count = ++store_count;
    for (uint64_t sets = FIRST_SETS; sets < RULE_CACHE_SETS; sets *= GROWTH) {
        if (count == sets * RULE_CACHE_WAYS / 2)
            grow(sets);
    }
    uint64_t words[RULE_WORDS];
    memcpy(words, rule, sizeof(words));
    write_entry(choose_entry(key), key, words);
}

void rule_cache_forget(uintptr_t start, uintptr_t end)
{
    for (size_t set = 0; set <= atomic_load(&rule_cache_mask); set++) {
        for (int way = 0; way < RULE_CACHE_WAYS; way++) {
            struct rule_entry *entry = &rule_cache[set][way];
            uint64_t tag = atomic_load(&entry->tag);
            uintptr_t pc = tag >> (RULE_VERSION_BITS + RULE_KEY_SHIFT);
            if (pc && pc >= start && pc <= end)
                clear(entry, tag);
        }
    }
    atomic_fetch_add(&rule_cache_generation, 1);
}
