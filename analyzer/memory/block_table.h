/*
 * The live heap blocks of a process. Adding and removing go through a hash of the address, and
 * take a few ns. A block is put in address order only once a search by range finds it still live,
 * which most blocks never are.
 *
 * A block that is returned lasts until the next one is added.
 */
#ifndef PROFINJ_MEMORY_BLOCK_TABLE_H
#define PROFINJ_MEMORY_BLOCK_TABLE_H

#include "analyzer/memory/block.h"
#include "analyzer/memory/range_map.h"

struct block_table {
    struct block *blocks; /* the first is not used; the others may lack BLOCK_LIVE */
    uint32_t count;
    uint32_t capacity; /* a power of two, of `buckets` too */
    uint32_t first_unused;
    uint32_t *buckets;

    uint32_t *queue; /* added since the last search by range */
    size_t queue_count;
    size_t queue_capacity;
    /* Apart, because the small blocks of a pool may lie inside a large one. */
    struct range_map small;
    struct range_map large;
};

void block_table_init(struct block_table *table);
void block_table_deinit(struct block_table *table);

/* For the functions below. */
void block_table_grow(struct block_table *table);
void block_table_enqueue(struct block_table *table, struct block *block);
void block_table_unindex(struct block_table *table, struct block *block);

/* Neighbours get neighbouring buckets, so the table is as kind to the cache as the program was. */
static inline uint32_t *block_table_bucket(const struct block_table *table, uint64_t address)
{
    uint64_t hash = (address >> 4) + ((address >> 12) * 0x9e3779b97f4a7c15 >> 32);
    return &table->buckets[hash & (table->capacity - 1)];
}

/* Makes a block live at its address, which no live one may have. Its other flags are cleared. */
static inline void block_table_insert(struct block_table *table, struct block *block)
{
    uint32_t *bucket = block_table_bucket(table, block->address);
    block->next = *bucket;
    *bucket = block - table->blocks;
    if (__builtin_expect(!(block->flags & BLOCK_QUEUED), 0))
        block_table_enqueue(table, block);
    block->flags = BLOCK_LIVE | BLOCK_QUEUED;
}

/* Inserts a new block, of which only the address and the flags are set. */
static inline struct block *block_table_add(struct block_table *table, uint64_t address)
{
    if (__builtin_expect(!table->first_unused, 0))
        block_table_grow(table);
    struct block *block = &table->blocks[table->first_unused];
    table->first_unused = block->next;
    block->address = address;
    block_table_insert(table, block);
    return block;
}

/* Takes out the block that starts at the address, and returns it, or NULL. It keeps its place. */
static inline struct block *block_table_remove(struct block_table *table, uint64_t address)
{
    uint32_t *link = block_table_bucket(table, address);
    while (*link && table->blocks[*link].address != address)
        link = &table->blocks[*link].next;
    if (!*link)
        return NULL;
    struct block *block = &table->blocks[*link];
    *link = block->next;
    block->flags &= ~BLOCK_LIVE;
    if (block->flags & BLOCK_INDEXED)
        block_table_unindex(table, block);
    return block;
}

/* Lets a new block have the place of one that was removed. */
static inline void block_table_recycle(struct block_table *table, uint32_t id)
{
    table->blocks[id].next = table->first_unused;
    table->first_unused = id;
}

/* The block that holds the address, or NULL. */
const struct block *block_table_holding(struct block_table *table, uint64_t address);

/* Of the blocks that were recorded by chance, the nearest within `reach` bytes, or NULL. */
const struct block *block_table_nearest(struct block_table *table, uint64_t address,
                                        uint64_t reach);

#endif
