#include "analyzer/analyses/memory/block_table.h"

#include <string.h>

#include "analyzer/base/alloc.h"

enum {
    FIRST_CAPACITY = 1024,
    /* Keeps collisions rare, so that a lookup seldom reads another address's block. */
    BUCKETS_PER_SLOT = 8,
    TINY_BLOCK = 1 << 10,
    LARGE_BLOCK = 64 << 10,
};

static void free_buckets(struct block_table *table)
{
    pages_free(table->buckets, (table->bucket_mask + 1) * sizeof(*table->buckets));
}

static void resize(struct block_table *table, uint32_t capacity)
{
    if (capacity <= table->capacity)
        alloc_fail();
    table->blocks = pages_resize(table->blocks, table->capacity * sizeof(*table->blocks),
                                 capacity * sizeof(*table->blocks));
    table->unused =
        xreallocarray(table->unused, PREFETCH_DISTANCE + capacity, sizeof(*table->unused));
    memset(table->unused, 0, PREFETCH_DISTANCE * sizeof(*table->unused));
    free_buckets(table);
    table->capacity = capacity;
    table->bucket_mask = (uint64_t)capacity * BUCKETS_PER_SLOT - 1;
    table->buckets = pages_resize(NULL, 0, (table->bucket_mask + 1) * sizeof(*table->buckets));
    for (uint32_t id = 1; id < table->count; id++) {
        if (!(table->blocks[id].flags & BLOCK_LIVE))
            continue;
        uint32_t *bucket = block_table_bucket(table, table->blocks[id].address);
        table->blocks[id].next = *bucket;
        *bucket = id;
    }
}

void block_table_init(struct block_table *table, bool is_exact)
{
    *table = (struct block_table){
        .count = 1, .unused_end = PREFETCH_DISTANCE, .tiny_limit = is_exact ? TINY_BLOCK : 0};
    resize(table, FIRST_CAPACITY);
}

void block_table_deinit(struct block_table *table)
{
    pages_free(table->blocks, table->capacity * sizeof(*table->blocks));
    free_buckets(table);
    free(table->unused);
    free(table->queue);
    range_map_deinit(&table->small);
    range_map_deinit(&table->large);
}

uint32_t block_table_grow(struct block_table *table)
{
    if (table->count == table->capacity)
        resize(table, 2 * table->capacity);
    return table->count++;
}

void block_table_enqueue(struct block_table *table, struct block *block)
{
    block->flags |= BLOCK_QUEUED;
    *ARRAY_PUSH(table->queue, table->queue_count, table->queue_capacity) = block - table->blocks;
}

static struct range_map *index_of(struct block_table *table, const struct block *block)
{
    return block->size >= LARGE_BLOCK && block->chance == 1 ? &table->large : &table->small;
}

void block_table_unindex(struct block_table *table, struct block *block)
{
    range_map_remove(index_of(table, block), block->address);
}

static void index_queue(struct block_table *table)
{
    for (size_t i = 0; i < table->queue_count; i++) {
        struct block *block = &table->blocks[table->queue[i]];
        block->flags &= ~BLOCK_QUEUED;
        if (!(block->flags & BLOCK_LIVE) || block_table_is_tiny(table, block))
            continue;
        block->flags |= BLOCK_INDEXED;
        struct range range = {block->address, block->address + block->size, table->queue[i]};
        range_map_put(index_of(table, block), range);
    }
    table->queue_count = 0;
}

static const struct range *range_holding(const struct block_table *table, uint64_t address)
{
    const struct range *range = range_map_holding(&table->small, address);
    return range ? range : range_map_holding(&table->large, address);
}

static const struct block *tiny_block_holding(const struct block_table *table, uint64_t address)
{
    for (uint64_t offset = address % BLOCK_ALIGNMENT; offset < table->tiny_limit;
         offset += BLOCK_ALIGNMENT) {
        uint32_t id = *block_table_link(table, address - offset);
        if (id)
            return offset < table->blocks[id].size ? &table->blocks[id] : NULL;
    }
    return NULL;
}

const struct block *block_table_holding(struct block_table *table, uint64_t address)
{
    index_queue(table);
    const struct range *range = range_holding(table, address | DUMP_POOL_BLOCK);
    if (!range)
        range = range_holding(table, address);
    return range ? &table->blocks[range->value] : tiny_block_holding(table, address);
}

const struct block *block_table_nearest(struct block_table *table, uint64_t address, uint64_t reach)
{
    index_queue(table);
    const struct range *sides[] = {range_map_below(&table->small, address),
                                   range_map_above(&table->small, address)};
    const struct block *nearest = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(sides); i++) {
        if (!sides[i] || table->blocks[sides[i]->value].chance == 1)
            continue;
        uint64_t middle = sides[i]->start + (sides[i]->end - sides[i]->start) / 2;
        uint64_t distance = middle > address ? middle - address : address - middle;
        if (distance <= reach) {
            reach = distance;
            nearest = &table->blocks[sides[i]->value];
        }
    }
    return nearest;
}
