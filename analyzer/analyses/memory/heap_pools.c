/*
 * Blocks from profinj_alloc(). One that lies in a block from malloc, its chunk, takes its bytes
 * from that chunk, so that they count once. The chunk's site keeps what the pool has not handed
 * out.
 */
#include <math.h>

#include "analyzer/analyses/memory/heap_state.h"

static uint32_t chunk_of(struct heap_process *now, const struct block *block)
{
    return block_table_holding(&now->blocks, block->address & ~DUMP_POOL_BLOCK);
}

void heap_pools_find_chunk(struct heap_process *now, struct block *block)
{
    uint32_t id = chunk_of(now, block);
    if (!id)
        return;
    block->flags |= BLOCK_IN_CHUNK;
    block->chunk.site = now->blocks.slots[id].site;
    /* If the chunk was sampled, the block stands for those in the chunks that were not. */
    block->chunk.bytes = round(block_bytes(block) / block_table_chance(&now->blocks, id));
}

/* The entry of a time bucket must not become negative, so there each chunk has its own limit. */
static void deduct_from_bucket(struct heap *heap, const struct block *block)
{
    struct heap_process *now = &heap->now;
    struct block chunk = heap_block_in(now, chunk_of(now, block), false);
    const struct range *range = range_map_holding(&now->chunk_rests, chunk.address);
    double rest = range ? (double)range->value : fmin(block_bytes(&chunk), (double)INT64_MAX);
    struct weight taken = block_chunk_weight(block);
    taken.value = fmax(taken.value, -rest);
    loader_add(heap->loader, METRIC_ALLOC, &chunk.context, taken);
    range_map_put(&now->chunk_rests,
                  (struct range){chunk.address, chunk.address + 1, (size_t)(rest + taken.value)});
}

void heap_pools_allocate(struct heap *heap, struct block *block)
{
    heap_pools_find_chunk(&heap->now, block);
    if (!(block->flags & BLOCK_IN_CHUNK))
        return;
    /* A pool that reuses its memory hands out more bytes than it took. */
    struct weight *bytes = &heap->now.sites.items[block->chunk.site].bytes;
    struct weight taken = block_chunk_weight(block);
    block->chunk.allocated = fmin(block->chunk.bytes, bytes->value);
    taken.value = -block->chunk.allocated;
    if (block->chunk.allocated > 0)
        weight_add(bytes, taken);
    if (heap->profile->bucket_ns)
        deduct_from_bucket(heap, block);
}

void heap_pools_end_within(struct heap *heap, uint64_t address, uint64_t size, uint64_t time_ns)
{
    if (address & DUMP_POOL_BLOCK)
        return;
    struct block_table *table = &heap->now.blocks;
    for (uint32_t id; (id = block_table_starting_in(table, address | DUMP_POOL_BLOCK, size));)
        heap_end_unfreed_block(heap, id, time_ns);
    if (range_map_holding(&heap->now.chunk_rests, address))
        range_map_remove(&heap->now.chunk_rests, address);
}
