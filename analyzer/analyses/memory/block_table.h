/*
 * The live heap blocks of a process, in a hash table keyed by start address. Adding or removing a
 * block takes a few ns.
 *
 * Finding the block that contains an address is rarer, and works in two ways. For a tiny block,
 * every possible start address is tried. Other blocks are queued when they are added, and the next
 * search moves those that are still live into an index sorted by address.
 *
 * A block is known by the id of its slot, which is never 0. It takes 32 bytes there, and at most 8
 * more in the buckets and the free list.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_BLOCK_TABLE_H
#define PROFINJ_ANALYSES_MEMORY_BLOCK_TABLE_H

#include "analyzer/analyses/memory/block.h"
#include "analyzer/base/range_map.h"

enum {
    BLOCK_ALIGNMENT = 16,
    /* A block is prefetched this many operations before it is needed. */
    PREFETCH_DISTANCE = 8,
    /* A table with up to this many slots stays in the cache, so it needs no prefetching. */
    CACHED_BLOCKS = 1 << 13,
    /* In a slot: the bits that hold the size, and the size of a block that they cannot hold. */
    SLOT_SIZE_MASK = BLOCK_RESIZED - 1,
};

/* The rest of a block's context is that of its site. */
struct block_slot {
    uint64_t address;
    uint64_t time_ns;
    uint32_t flags_and_size;
    uint32_t site;
    uint32_t epoch;
    uint32_t next; /* in its hash chain */
};

struct block_table {
    struct block_slot *slots;    /* slot 0 is unused, and a free one lacks BLOCK_LIVE */
    double *chances;             /* by slot; NULL in exact mode */
    struct range_map huge_sizes; /* by slot: the sizes from SLOT_SIZE_MASK up */
    uint32_t count;
    uint32_t capacity;
    uint32_t *unused; /* a stack of free slots, on top of PREFETCH_DISTANCE zeros */
    size_t unused_end;
    uint32_t *buckets;
    uint64_t bucket_mask;
    uint64_t tiny_limit; /* sizes below it may be tiny */

    uint32_t *queue; /* blocks added since the last search by range */
    size_t queue_count;
    size_t queue_capacity;
    /* Two indexes, because the small blocks of a pool may lie inside a large block. */
    struct range_map small;
    struct range_map large;
};

void block_table_init(struct block_table *table, bool is_exact);
void block_table_deinit(struct block_table *table);

/* The slow paths of the inline functions below. */
uint32_t block_table_grow(struct block_table *table);
void block_table_enqueue(struct block_table *table, uint32_t id);
void block_table_unindex(struct block_table *table, uint32_t id);

static inline uint64_t block_table_size(const struct block_table *table, uint32_t id)
{
    uint32_t size = table->slots[id].flags_and_size & SLOT_SIZE_MASK;
    return __builtin_expect(size != SLOT_SIZE_MASK, 1)
               ? size
               : range_map_below(&table->huge_sizes, id)->value;
}

static inline double block_table_chance(const struct block_table *table, uint32_t id)
{
    return table->chances ? table->chances[id] : 1;
}

static inline bool block_table_is_live(const struct block_table *table, uint32_t id)
{
    return table->slots[id].flags_and_size & BLOCK_LIVE;
}

/* Nearby addresses get nearby buckets, so the replay has the program's own cache locality. */
static inline uint32_t *block_table_bucket(const struct block_table *table, uint64_t address)
{
    uint64_t hash = address / BLOCK_ALIGNMENT + ((address >> 12) * 0x9e3779b97f4a7c15 >> 32);
    return &table->buckets[hash & table->bucket_mask];
}

/* Prefetches the block for the address `soon`, and the bucket for the address `later`. */
static inline void block_table_prefetch(const struct block_table *table, uint64_t soon,
                                        uint64_t later)
{
    __builtin_prefetch(&table->slots[*block_table_bucket(table, soon)]);
    __builtin_prefetch(block_table_bucket(table, later));
}

/* The hash chain's link to the block that starts at the address. It holds 0 if there is none. */
static inline uint32_t *block_table_link(const struct block_table *table, uint64_t address)
{
    uint32_t *link = block_table_bucket(table, address);
    while (*link && __builtin_expect(table->slots[*link].address != address, 0))
        link = &table->slots[*link].next;
    return link;
}

static inline bool block_table_is_tiny(const struct block_table *table,
                                       const struct block_slot *slot)
{
    return (slot->flags_and_size & SLOT_SIZE_MASK) < table->tiny_limit &&
           !(slot->address & (DUMP_POOL_BLOCK | (BLOCK_ALIGNMENT - 1)));
}

/* Returns a free slot for a new block. */
static inline uint32_t block_table_reserve(struct block_table *table)
{
    if (__builtin_expect(table->unused_end == PREFETCH_DISTANCE, 0))
        return block_table_grow(table);
    const uint32_t *top = &table->unused[--table->unused_end];
    __builtin_prefetch(&table->slots[top[-PREFETCH_DISTANCE]]);
    return *top;
}

/* Puts a block in slot `id`. `link` is from block_table_link() for its address, and holds 0. */
static inline void block_table_insert(struct block_table *table, uint32_t *link, uint32_t id,
                                      const struct block *block)
{
    struct block_slot *slot = &table->slots[id];
    uint32_t queued = slot->flags_and_size & BLOCK_QUEUED, size = block->size;
    if (__builtin_expect(block->size >= SLOT_SIZE_MASK, 0)) {
        range_map_put(&table->huge_sizes, (struct range){id, id + 1, block->size});
        size = SLOT_SIZE_MASK;
    }
    *slot = (struct block_slot){
        block->address, block->context.time_ns, block->flags | queued | BLOCK_LIVE | size,
        block->site,    block->epoch,           0};
    if (table->chances)
        table->chances[id] = block->chance;
    *link = id;
    if (__builtin_expect(!block_table_is_tiny(table, slot), 0) && !queued)
        block_table_enqueue(table, id);
}

/* Removes the block that `link` points to. Its slot is not reused yet. */
static inline void block_table_remove(struct block_table *table, uint32_t *link)
{
    uint32_t id = *link;
    struct block_slot *slot = &table->slots[id];
    *link = slot->next;
    slot->flags_and_size &= ~BLOCK_LIVE;
    if (__builtin_expect(slot->flags_and_size & BLOCK_INDEXED, 0))
        block_table_unindex(table, id);
}

/* Frees the slot of a block that was removed. */
static inline void block_table_recycle(struct block_table *table, uint32_t id)
{
    table->unused[table->unused_end++] = id;
}

/* These return a block's id, or 0. The address of a pool's block includes DUMP_POOL_BLOCK. */

uint32_t block_table_holding(struct block_table *table, uint64_t address);

/* Any block of a pool that starts in the range. */
uint32_t block_table_starting_in(struct block_table *table, uint64_t start, uint64_t size);

/* The nearest randomly sampled block (chance < 1) within `reach` bytes. */
uint32_t block_table_nearest(struct block_table *table, uint64_t address, uint64_t reach);

#endif
