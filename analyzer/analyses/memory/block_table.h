/*
 * The live heap blocks of a process, in a hash table keyed by start address. Adding or removing a
 * block takes a few ns.
 *
 * Finding the block that contains an address is rarer, and works in two ways. For a tiny block,
 * every possible start address is tried. Other blocks are queued when they are added, and the next
 * search moves those that are still live into an index sorted by address.
 *
 * A block that is returned is valid until the next block_table_reserve().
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
};

struct block_table {
    struct block *blocks; /* the slots; slot 0 is unused, and a free one lacks BLOCK_LIVE */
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
void block_table_enqueue(struct block_table *table, struct block *block);
void block_table_unindex(struct block_table *table, struct block *block);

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
    __builtin_prefetch(&table->blocks[*block_table_bucket(table, soon)]);
    __builtin_prefetch(block_table_bucket(table, later));
}

/* The hash chain's link to the block that starts at the address. It holds 0 if there is none. */
static inline uint32_t *block_table_link(const struct block_table *table, uint64_t address)
{
    uint32_t *link = block_table_bucket(table, address);
    while (*link && __builtin_expect(table->blocks[*link].address != address, 0))
        link = &table->blocks[*link].next;
    return link;
}

static inline bool block_table_is_tiny(const struct block_table *table, const struct block *block)
{
    return block->size < table->tiny_limit &&
           !(block->address & (DUMP_POOL_BLOCK | (BLOCK_ALIGNMENT - 1)));
}

/* Returns a free slot for a new block. */
static inline uint32_t block_table_reserve(struct block_table *table)
{
    if (__builtin_expect(table->unused_end == PREFETCH_DISTANCE, 0))
        return block_table_grow(table);
    const uint32_t *top = &table->unused[--table->unused_end];
    __builtin_prefetch(&table->blocks[top[-PREFETCH_DISTANCE]]);
    return *top;
}

/*
 * Makes the block in slot `id` live, with these flags. The caller has set its address and size.
 * `link` is from block_table_link() for that address, and must hold 0.
 */
static inline void block_table_insert(struct block_table *table, uint32_t *link, uint32_t id,
                                      uint32_t flags)
{
    struct block *block = &table->blocks[id];
    block->flags = (block->flags & BLOCK_QUEUED) | BLOCK_LIVE | flags;
    block->next = 0;
    *link = id;
    if (__builtin_expect(!block_table_is_tiny(table, block), 0) && !(block->flags & BLOCK_QUEUED))
        block_table_enqueue(table, block);
}

/* Removes the block that `link` points to, and returns it. Its slot is not reused yet. */
static inline struct block *block_table_remove(struct block_table *table, uint32_t *link)
{
    struct block *block = &table->blocks[*link];
    *link = block->next;
    block->flags &= ~BLOCK_LIVE;
    if (__builtin_expect(block->flags & BLOCK_INDEXED, 0))
        block_table_unindex(table, block);
    return block;
}

/* Frees the slot of a block that was removed. */
static inline void block_table_recycle(struct block_table *table, uint32_t id)
{
    table->unused[table->unused_end++] = id;
}

/* The block that holds the address, or NULL. */
const struct block *block_table_holding(struct block_table *table, uint64_t address);

/* The nearest randomly sampled block (chance < 1) within `reach` bytes, or NULL. */
const struct block *block_table_nearest(struct block_table *table, uint64_t address,
                                        uint64_t reach);

#endif
