/*
 * The live heap blocks of a process. Adding and removing go through a hash of the address, and
 * take a few ns. A search by range finds a tiny block by trying the addresses where it may start.
 * Any other is put in address order, once such a search meets it still live.
 *
 * A block that is returned lasts until the next place is reserved.
 */
#ifndef PROFINJ_ANALYSES_MEMORY_BLOCK_TABLE_H
#define PROFINJ_ANALYSES_MEMORY_BLOCK_TABLE_H

#include "analyzer/analyses/memory/block.h"
#include "analyzer/base/range_map.h"

enum {
    BLOCK_ALIGNMENT = 16,
    /* A block is fetched into the cache this many uses before its own. */
    BLOCKS_AHEAD = 8,
    /* A table with no more places stays in the cache anyway. */
    CACHED_BLOCKS = 1 << 13,
};

struct block_table {
    struct block *blocks; /* the first is not used; the others may lack BLOCK_LIVE */
    uint32_t count;
    uint32_t capacity;
    uint32_t *unused; /* a stack of places, above BLOCKS_AHEAD zeros */
    size_t unused_end;
    uint32_t *buckets;
    uint64_t bucket_mask;
    uint64_t tiny_limit; /* sizes below it may be tiny */

    uint32_t *queue; /* added since the last search by range */
    size_t queue_count;
    size_t queue_capacity;
    /* Apart, because the small blocks of a pool may lie inside a large one. */
    struct range_map small;
    struct range_map large;
};

void block_table_init(struct block_table *table, bool is_exact);
void block_table_deinit(struct block_table *table);

/* For the functions below. */
uint32_t block_table_grow(struct block_table *table);
void block_table_enqueue(struct block_table *table, struct block *block);
void block_table_unindex(struct block_table *table, struct block *block);

/* Neighbours get neighbouring buckets, so the table is as kind to the cache as the program was. */
static inline uint32_t *block_table_bucket(const struct block_table *table, uint64_t address)
{
    uint64_t hash = address / BLOCK_ALIGNMENT + ((address >> 12) * 0x9e3779b97f4a7c15 >> 32);
    return &table->buckets[hash & table->bucket_mask];
}

/* Fetches into the cache what a search for an address needs `soon`, and for one after that. */
static inline void block_table_expect(const struct block_table *table, uint64_t soon,
                                      uint64_t later)
{
    __builtin_prefetch(&table->blocks[*block_table_bucket(table, soon)]);
    __builtin_prefetch(block_table_bucket(table, later));
}

/* What points to the block that starts at the address; it holds 0 if there is none. */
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

/* Gives the place for a new block. */
static inline uint32_t block_table_reserve(struct block_table *table)
{
    if (__builtin_expect(table->unused_end == BLOCKS_AHEAD, 0))
        return block_table_grow(table);
    const uint32_t *top = &table->unused[--table->unused_end];
    __builtin_prefetch(&table->blocks[top[-BLOCKS_AHEAD]]);
    return *top;
}

/*
 * Makes a block live, with these flags. Its address and size are set, and `link` is for that
 * address, where no block is live.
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

/* Takes out the block that `link` points to, and returns it. It keeps its place. */
static inline struct block *block_table_remove(struct block_table *table, uint32_t *link)
{
    struct block *block = &table->blocks[*link];
    *link = block->next;
    block->flags &= ~BLOCK_LIVE;
    if (__builtin_expect(block->flags & BLOCK_INDEXED, 0))
        block_table_unindex(table, block);
    return block;
}

/* Lets a new block have the place of one that was removed. */
static inline void block_table_recycle(struct block_table *table, uint32_t id)
{
    table->unused[table->unused_end++] = id;
}

/* The block that holds the address, or NULL. */
const struct block *block_table_holding(struct block_table *table, uint64_t address);

/* Of the blocks that were recorded by chance, the nearest within `reach` bytes, or NULL. */
const struct block *block_table_nearest(struct block_table *table, uint64_t address,
                                        uint64_t reach);

#endif
