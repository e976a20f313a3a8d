/* A heap block or a mapping that is live at some point of a replay. */
#ifndef PROFINJ_ANALYSES_MEMORY_BLOCK_H
#define PROFINJ_ANALYSES_MEMORY_BLOCK_H

#include "analyzer/dump/record.h"
#include "analyzer/profile/metrics.h"

/* A mapping's flags also include its dump_map_flag bits. */
enum block_flag {
    BLOCK_MAPPING = 1 << 16,
    BLOCK_AT_EXIT = 1 << 17, /* once ended: never freed */

    /* A block_slot has room for the flags from here on. */
    BLOCK_RESIZED = 1 << 24,   /* by realloc or mremap, from an older block */
    BLOCK_RESTORED = 1 << 25,  /* begins again, because its realloc failed */
    BLOCK_TEMPORARY = 1 << 26, /* once ended: freed before its thread's next allocation */
    BLOCK_IN_CHUNK = 1 << 27,  /* from profinj_alloc(), and inside a block from malloc */

    /* For block_table.c. */
    BLOCK_LIVE = 1 << 28,
    BLOCK_QUEUED = 1 << 29,
    BLOCK_INDEXED = 1 << 30,
};

/* What a pool's block takes from its chunk, the block from malloc that it lies in. */
struct chunk_share {
    uint32_t site;
    double bytes;     /* of its live bytes */
    double allocated; /* of its allocated bytes; set only when the block begins */
};

struct block {
    struct sample_context context; /* where and when it was allocated */
    uint64_t address;
    uint64_t size;
    double chance; /* probability of being recorded; it stands for 1 / chance blocks */
    uint32_t flags;
    uint32_t site;            /* index in heap_sites() */
    uint32_t epoch;           /* the number of new peaks before it was allocated */
    struct chunk_share chunk; /* all zero without BLOCK_IN_CHUNK */
};

static inline bool block_is_large(const struct block *block)
{
    return block->size >= DUMP_MIN_WATCHED_BLOCK || block->flags & BLOCK_MAPPING;
}

/* The bytes that a block stands for. Rounded, so that adding and subtracting them is exact. */
static inline double block_bytes(const struct block *block)
{
    double size = (double)block->size;
    return block->chance == 1 ? size : __builtin_round(size / block->chance);
}

static inline struct weight block_weight(const struct block *block)
{
    double bytes = block_bytes(block);
    return (struct weight){bytes, bytes * bytes * (1 - block->chance), .samples = 1};
}

/* What to add to the live bytes of its chunk's site: a negative weight. */
static inline struct weight block_chunk_weight(const struct block *block)
{
    double bytes = block->chunk.bytes;
    return (struct weight){.value = -bytes, .variance = bytes * bytes * (1 - block->chance)};
}

static inline struct weight block_count(const struct block *block)
{
    return block->chance == 1 ? (struct weight){1, 0, .samples = 1}
                              : weight_of_sample(1, block->chance);
}

#endif
