#include "analyzer/analyses/memory/block_table.h"

#include <string.h>

#include "analyzer/base/alloc.h"
#include "preload/common/compiler.h"

enum {
    FIRST_CAPACITY = 1024,
    /* A small table has many buckets, which keeps collisions rare. A large one saves memory. */
    BUCKETS_PER_SLOT = 8,
    MAX_SPARSE_BUCKETS = 1 << 19,
    MAX_SLOTS_PER_BUCKET = 2,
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
    table->slots = pages_resize(table->slots, table->capacity * sizeof(*table->slots),
                                capacity * sizeof(*table->slots));
    if (!table->tiny_limit)
        table->chances = xreallocarray(table->chances, capacity, sizeof(*table->chances));
    table->unused =
        xreallocarray(table->unused, PREFETCH_DISTANCE + capacity, sizeof(*table->unused));
    memset(table->unused, 0, PREFETCH_DISTANCE * sizeof(*table->unused));
    free_buckets(table);
    table->capacity = capacity;
    uint64_t sparse = MIN((uint64_t)capacity * BUCKETS_PER_SLOT, MAX_SPARSE_BUCKETS);
    table->bucket_mask = MAX(sparse, capacity / MAX_SLOTS_PER_BUCKET) - 1;
    table->buckets = pages_resize(NULL, 0, (table->bucket_mask + 1) * sizeof(*table->buckets));
    for (uint32_t id = 1; id < table->count; id++) {
        if (!block_table_is_live(table, id))
            continue;
        uint32_t *bucket = block_table_bucket(table, table->slots[id].address);
        table->slots[id].next = *bucket;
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
    pages_free(table->slots, table->capacity * sizeof(*table->slots));
    free_buckets(table);
    free(table->chances);
    range_map_deinit(&table->huge_sizes);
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

void block_table_enqueue(struct block_table *table, uint32_t id)
{
    table->slots[id].flags_and_size |= BLOCK_QUEUED;
    *ARRAY_PUSH(table->queue, table->queue_count, table->queue_capacity) = id;
}

static struct range_map *index_of(struct block_table *table, uint32_t id)
{
    bool is_large =
        block_table_size(table, id) >= LARGE_BLOCK && block_table_chance(table, id) == 1;
    return is_large ? &table->large : &table->small;
}

void block_table_unindex(struct block_table *table, uint32_t id)
{
    range_map_remove(index_of(table, id), table->slots[id].address);
}

static void index_queue(struct block_table *table)
{
    for (size_t i = 0; i < table->queue_count; i++) {
        uint32_t id = table->queue[i];
        struct block_slot *slot = &table->slots[id];
        slot->flags_and_size &= ~BLOCK_QUEUED;
        if (!block_table_is_live(table, id) || block_table_is_tiny(table, slot))
            continue;
        slot->flags_and_size |= BLOCK_INDEXED;
        struct range range = {slot->address, slot->address + block_table_size(table, id), id};
        range_map_put(index_of(table, id), range);
    }
    table->queue_count = 0;
}

static uint32_t tiny_block_holding(const struct block_table *table, uint64_t address)
{
    for (uint64_t offset = address % BLOCK_ALIGNMENT; offset < table->tiny_limit;
         offset += BLOCK_ALIGNMENT) {
        uint32_t id = *block_table_link(table, address - offset);
        if (id)
            return offset < block_table_size(table, id) ? id : 0;
    }
    return 0;
}

uint32_t block_table_holding(struct block_table *table, uint64_t address)
{
    index_queue(table);
    const struct range *range = range_map_holding(&table->small, address);
    if (!range)
        range = range_map_holding(&table->large, address);
    if (range)
        return range->value;
    return address & DUMP_POOL_BLOCK ? 0 : tiny_block_holding(table, address);
}

uint32_t block_table_starting_in(struct block_table *table, uint64_t start, uint64_t size)
{
    index_queue(table);
    const struct range *firsts[] = {range_map_above(&table->small, start - 1),
                                    range_map_above(&table->large, start - 1)};
    for (size_t i = 0; i < ARRAY_LENGTH(firsts); i++)
        if (firsts[i] && firsts[i]->start - start < size)
            return firsts[i]->value;
    return 0;
}

uint32_t block_table_nearest(struct block_table *table, uint64_t address, uint64_t reach)
{
    index_queue(table);
    const struct range *sides[] = {range_map_below(&table->small, address),
                                   range_map_above(&table->small, address)};
    uint32_t nearest = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(sides); i++) {
        if (!sides[i] || block_table_chance(table, sides[i]->value) == 1)
            continue;
        uint64_t middle = sides[i]->start + (sides[i]->end - sides[i]->start) / 2;
        uint64_t distance = middle > address ? middle - address : address - middle;
        if (distance <= reach) {
            reach = distance;
            nearest = sides[i]->value;
        }
    }
    return nearest;
}
