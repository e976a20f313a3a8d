#include "preload/dump/live.h"

#include "preload/dump/file.h"
#include "preload/sys/memory.h"

enum {
    /* The kind, a length that always takes two bytes, the time, and the padding. */
    PREFIX_BYTES = 4 + DUMP_LIVE_PADDING,
    LARGEST_CHUNK = 64 << 10,
};

static bool begin_chunk(struct live_space *space, size_t record_size)
{
    uint32_t least = page_round_up(sizeof(struct dump_chunk) + record_size);
    struct chunk_mapping mapping = {0};
    if (!dump_file_next_chunk(&mapping, least, MAX(least, MIN(2 * space->size, LARGEST_CHUNK))))
        return false;
    *space = (struct live_space){mapping.chunk, mapping.size};
    space->chunk->size = mapping.size;
    space->chunk->writer = DUMP_LIVE_WRITER;
    space->chunk->flags = DUMP_CHUNK_DEFINITIONS;
    space->chunk->magic = DUMP_CHUNK_MAGIC;
    return true;
}

void *live_add(struct live_space *space, enum dump_kind kind, size_t size)
{
    size_t record_size = PREFIX_BYTES + (size + 7) / 8 * 8;
    bool has_room =
        space->chunk && sizeof *space->chunk + space->chunk->used + record_size <= space->size;
    if (!has_room && !begin_chunk(space, record_size))
        return NULL;
    uint8_t *record = (uint8_t *)(space->chunk + 1) + space->chunk->used;
    size_t length = record_size - 3;
    record[0] = kind;
    record[1] = (uint8_t)length | 0x80;
    record[2] = length >> 7;
    space->chunk->used += record_size;
    return record + PREFIX_BYTES;
}
