#include "preload/sources/siblings.h"

enum {
    KEY_SHIFT = 32 + SIBLING_DETAIL_BITS,
    PROBES = 16,
};

/* The routine alone is not enough: every std::thread has the same. */
static uint64_t key_of(const struct thread *thread)
{
    const struct thread_origin *origin = &thread->origin;
    uint64_t seed = (uintptr_t)origin->routine + origin->creator_hash;
    return seed * HASH_MULTIPLIER >> KEY_SHIFT;
}

/* The key's slot or a free one. Only a crowded table makes one kind of thread evict another. */
static _Atomic uint64_t *slot_of(struct siblings *siblings, uint64_t key)
{
    size_t home = key >> (64 - KEY_SHIFT - SIBLING_SLOT_BITS);
    for (size_t i = home; i < home + PROBES; i++) {
        _Atomic uint64_t *slot = &siblings->slots[i % COUNT_OF(siblings->slots)];
        uint64_t word = *slot;
        if (!word || word >> KEY_SHIFT == key)
            return slot;
    }
    return &siblings->slots[home];
}

void siblings_note(struct siblings *siblings, const struct thread *thread, struct sighting seen)
{
    if (thread->origin.kind != THREAD_CREATED || seen.detail >> SIBLING_DETAIL_BITS)
        return;
    uint64_t key = key_of(thread);
    *slot_of(siblings, key) = key << KEY_SHIFT | (uint64_t)seen.detail << 32 | seen.stack;
}

struct sighting siblings_find(struct siblings *siblings, const struct thread *thread)
{
    if (thread->origin.kind != THREAD_CREATED)
        return (struct sighting){0};
    uint64_t key = key_of(thread), word = *slot_of(siblings, key);
    if (word >> KEY_SHIFT != key)
        return (struct sighting){0};
    return (struct sighting){(uint32_t)word, word >> 32 & ((1U << SIBLING_DETAIL_BITS) - 1)};
}

void siblings_clear(struct siblings *siblings)
{
    for (size_t i = 0; i < COUNT_OF(siblings->slots); i++)
        siblings->slots[i] = 0;
}
