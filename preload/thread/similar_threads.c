#include "preload/thread/similar_threads.h"

enum {
    KEY_SHIFT = 32 + SIMILAR_DETAIL_BITS,
    PROBES = 16,
};

/* The routine alone is not enough: every std::thread has the same. */
static uint64_t key_of(const struct thread *thread)
{
    const struct thread_origin *origin = &thread->origin;
    uint64_t seed = (uintptr_t)origin->routine + origin->creator_hash;
    return seed * HASH_MULTIPLIER >> KEY_SHIFT;
}

/* The key's slot or a free one. One group evicts another only if the table is crowded. */
static _Atomic uint64_t *slot_of(struct similar_threads *similar_threads, uint64_t key)
{
    size_t home = key >> (64 - KEY_SHIFT - SIMILAR_SLOT_BITS);
    for (size_t i = home; i < home + PROBES; i++) {
        _Atomic uint64_t *slot = &similar_threads->slots[i % COUNT_OF(similar_threads->slots)];
        uint64_t word = *slot;
        if (!word || word >> KEY_SHIFT == key)
            return slot;
    }
    return &similar_threads->slots[home];
}

void similar_threads_note(struct similar_threads *similar_threads, const struct thread *thread,
                          struct likely_stack seen)
{
    if (thread->origin.kind != THREAD_CREATED || seen.detail >> SIMILAR_DETAIL_BITS)
        return;
    uint64_t key = key_of(thread);
    *slot_of(similar_threads, key) = key << KEY_SHIFT | (uint64_t)seen.detail << 32 | seen.stack;
}

struct likely_stack similar_threads_find(struct similar_threads *similar_threads,
                                         const struct thread *thread)
{
    if (thread->origin.kind != THREAD_CREATED)
        return (struct likely_stack){0};
    uint64_t key = key_of(thread), word = *slot_of(similar_threads, key);
    if (word >> KEY_SHIFT != key)
        return (struct likely_stack){0};
    return (struct likely_stack){(uint32_t)word, word >> 32 & ((1U << SIMILAR_DETAIL_BITS) - 1)};
}
