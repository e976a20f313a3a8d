/*
 * A series of hash tables, each eight times the size of the one before and mapped when first
 * needed. An address lives in its bucket of the first table that had room there, and never moves.
 */
#include "preload/sources/heap/sampled_blocks.h"

#include <string.h>

#include "preload/sys/memory.h"

enum {
    BUCKET_SLOTS = 8,
    FIRST_BUCKET_BITS = 8,
    GROWTH_BITS = 3,
    LEVELS = 7,
};

struct bucket {
    _Atomic uintptr_t blocks[BUCKET_SLOTS];
};

_Alignas(64) _Atomic uint8_t heap_filter[HEAP_FILTER_SLOTS];

static _Alignas(64) struct bucket first_level[1 << FIRST_BUCKET_BITS];
static struct bucket *_Atomic levels[LEVELS] = {first_level};

static unsigned bits_of(int level)
{
    return FIRST_BUCKET_BITS + level * GROWTH_BITS;
}

static struct bucket *bucket_of(int level, const void *block)
{
    return &levels[level][(uintptr_t)block * HASH_MULTIPLIER >> (64 - bits_of(level))];
}

static bool create_level(int level)
{
    size_t size = sizeof(struct bucket) << bits_of(level);
    struct bucket *table = memory_map(size);
    struct bucket *none = NULL;
    if (table && !atomic_compare_exchange_strong(&levels[level], &none, table))
        memory_unmap(table, size);
    return levels[level];
}

/* A count that reaches its maximum stays there, which costs only time. */
static void adjust_filter(const void *block, int step)
{
    _Atomic uint8_t *slot = heap_filter_slot(block);
    uint8_t count = *slot;
    while (count != UINT8_MAX && !atomic_compare_exchange_weak(slot, &count, count + step)) {
    }
}

void heap_blocks_hold_all(void)
{
    memset((void *)heap_filter, UINT8_MAX, sizeof(heap_filter));
}

static bool replace(struct bucket *bucket, uintptr_t old, uintptr_t new)
{
    for (int i = 0; i < BUCKET_SLOTS; i++) {
        uintptr_t expected = old;
        if (bucket->blocks[i] == old &&
            atomic_compare_exchange_strong(&bucket->blocks[i], &expected, new))
            return true;
    }
    return false;
}

bool heap_blocks_add(const void *block)
{
    for (int level = 0; level < LEVELS && (levels[level] || create_level(level)); level++) {
        if (replace(bucket_of(level, block), 0, (uintptr_t)block)) {
            adjust_filter(block, 1);
            return true;
        }
    }
    return false;
}

bool heap_blocks_remove(const void *block)
{
    for (int level = 0; level < LEVELS && levels[level]; level++) {
        if (replace(bucket_of(level, block), (uintptr_t)block, 0)) {
            adjust_filter(block, -1);
            return true;
        }
    }
    return false;
}
