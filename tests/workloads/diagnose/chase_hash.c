/* A hash table with too few buckets, and so long chains. The fix is open addressing. */
#include "exercise.h"

enum {
    KEYS = 1 << 19,
    BUCKETS = 1 << 14,
    SLOTS = 2 * KEYS,
};

struct entry {
    struct entry *next;
    uint32_t key;
};

static struct entry *buckets[BUCKETS];
static uint32_t slots[SLOTS];

static bool chain_has(uint32_t key)
{
    for (struct entry *entry = buckets[key % BUCKETS]; entry; entry = entry->next) // SLOW
        if (entry->key == key)                                                     // SLOW
            return true;
    return false;
}

static uint32_t *slot_of(uint32_t key)
{
    uint32_t at = key % SLOTS;
    while (slots[at] && slots[at] != key)
        at = (at + 1) % SLOTS;
    return &slots[at];
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    for (int i = 0; i < KEYS; i++) {
        uint32_t key = next_random();
        struct entry *entry = malloc(sizeof(*entry)); // SITE
        *entry = (struct entry){buckets[key % BUCKETS], key};
        buckets[key % BUCKETS] = entry;
        *slot_of(key) = key;
    }
    for (long found = 0; another_round();) {
        for (int i = 0; i < 10000; i++)
            found += fixed ? *slot_of(next_random()) != 0 : chain_has(next_random());
        KEEP(found);
    }
}
