/* The addresses of the sampled blocks that are live. Lock-free: may be used anywhere. */
#ifndef PROFINJ_SOURCES_HEAP_SAMPLED_BLOCKS_H
#define PROFINJ_SOURCES_HEAP_SAMPLED_BLOCKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "preload/arch/arch.h"

enum {
    /* Small enough to stay in the CPU cache beside the program's own data. */
    HEAP_FILTER_SLOTS = 1 << 13
};

/* A counting filter in front of the table. Neighbouring blocks have neighbouring slots. */
extern HIDDEN _Atomic uint8_t heap_filter[HEAP_FILTER_SLOTS];

static ALWAYS_INLINE _Atomic uint8_t *heap_filter_slot(const void *block)
{
    return &heap_filter[(uintptr_t)block / 16 % HEAP_FILTER_SLOTS];
}

/* The whole fast path of free. */
static ALWAYS_INLINE bool sampled_blocks_may_hold(const void *block)
{
    /* Relaxed: whatever handed the block to this thread has ordered the slot's update too. */
    return UNLIKELY(arch_byte_is_set(heap_filter_slot(block)));
}

/* For exact mode, which keeps no addresses: sends every free to the slow path. */
void sampled_blocks_hold_all(void);

/* False if memory is short. */
bool sampled_blocks_add(const void *block);

/* Returns whether it was there. */
bool sampled_blocks_remove(const void *block);

#endif
