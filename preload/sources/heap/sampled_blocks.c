#include "preload/sources/heap/sampled_blocks.h"

#include <string.h>

#include "preload/sys/key_table.h"
#include "preload/sys/memory.h"

enum {
    FIRST_LEVEL_BITS = 11
};

_Alignas(64) _Atomic uint8_t heap_filter[HEAP_FILTER_SLOTS];

/* Static, so that most processes make no system call for the table. */
static _Alignas(64) _Atomic uint64_t first_level[1 << FIRST_LEVEL_BITS];

static struct key_table blocks = {
    .first_bits = FIRST_LEVEL_BITS,
    .growth_bits = 3,
    .max_levels = KEY_TABLE_MAX_LEVELS,
    .map = memory_map,
    .levels = {first_level},
};

/* A count saturates at its maximum, which only sends more frees to the slow path. */
static void adjust_filter(const void *block, int step)
{
    _Atomic uint8_t *slot = heap_filter_slot(block);
    uint8_t count = *slot;
    while (count != UINT8_MAX && !atomic_compare_exchange_weak(slot, &count, count + step)) {
    }
}

void sampled_blocks_hold_all(void)
{
    memset((void *)heap_filter, UINT8_MAX, sizeof(heap_filter));
}

bool sampled_blocks_add(const void *block)
{
    if (!key_table_add(&blocks, (uintptr_t)block, NULL))
        return false;
    adjust_filter(block, 1);
    return true;
}

bool sampled_blocks_remove(const void *block)
{
    if (!key_table_remove(&blocks, (uintptr_t)block, NULL))
        return false;
    adjust_filter(block, -1);
    return true;
}
