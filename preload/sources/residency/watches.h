/* The watched ranges. Lock-free: may be used anywhere. A forked child starts with none. */
#ifndef PROFINJ_SOURCES_RESIDENCY_WATCHES_H
#define PROFINJ_SOURCES_RESIDENCY_WATCHES_H

#include <stdatomic.h>

#include "preload/common/compiler.h"
#include "preload/sys/memory.h"

enum watch_kind {
    WATCH_BLOCK,
    WATCH_MAPPING,
    WATCH_ALLOCATOR, /* a mapping that the allocator made */
};

#define WATCH_UNMEASURED UINT64_MAX

struct watch {
    struct address_range range;
    uint64_t resident; /* as last measured, or WATCH_UNMEASURED */
    uint32_t weight;   /* how many ranges it represents */
    uint16_t site;
    uint8_t kind;
};

enum {
    WATCH_FILTER_BITS = 12
};

/* A counting filter of the watched blocks, so that most frees skip the table. */
extern HIDDEN _Atomic uint8_t watch_filter[1 << WATCH_FILTER_BITS];

static ALWAYS_INLINE _Atomic uint8_t *watch_filter_slot(uintptr_t address)
{
    return &watch_filter[address * HASH_MULTIPLIER >> (64 - WATCH_FILTER_BITS)];
}

static ALWAYS_INLINE bool watch_may_start_at(uintptr_t block)
{
    /* Relaxed: whatever handed the block to this thread has ordered the slot's update too. */
    return UNLIKELY(atomic_load_explicit(watch_filter_slot(block), memory_order_relaxed));
}

/* In a forked child, whose tables the kernel has wiped. */
void watches_after_fork(void);

/* False if there is no room. */
bool watch_add(const struct watch *watch);

typedef void watch_visitor(struct watch *watch, void *argument);

/* Removes a watch and copies it out, or returns false. */
bool watch_take_block(uintptr_t block, struct watch *watch);

/* Removes and visits each mapping that overlaps the range. `visit` may add others outside it. */
void watch_take_mappings(struct address_range range, watch_visitor *visit, void *argument);

bool watch_has_mappings(void);

/* Whether anything has been watched in this process. */
bool watch_has_been_used(void);

/*
 * Visits a copy of each watch. `visit` may change `resident`. The range may have just been
 * released.
 */
void watch_for_each(watch_visitor *visit, void *argument);

#endif
