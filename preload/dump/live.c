#include "preload/dump/live.h"

#include "preload/dump/file.h"
#include "preload/sys/memory.h"
#include "preload/sys/work_stack.h"

enum {
    /* The kind, a length that always takes two bytes, the time, and the padding. */
    PREFIX_BYTES = 4 + DUMP_LIVE_PADDING,
    LARGEST_CHUNK = 64 << 10,
};

struct live_request {
    struct live_space *space;
    size_t record_size;
};

static bool has_room(const struct live_request *request)
{
    const struct dump_chunk *chunk = request->space->chunk;
    return chunk && sizeof *chunk + chunk->used + request->record_size <= request->space->size;
}

static void begin_chunk(void *argument)
{
    const struct live_request *request = argument;
    struct live_space *space = request->space;
    uint32_t least = page_round_up(sizeof(struct dump_chunk) + request->record_size);
    struct chunk_mapping mapping = {0};
    if (!space->is_counted)
        dump_file_count_writer();
    space->is_counted = true;
    if (!dump_file_next_chunk(&mapping, least, MAX(least, MIN(2 * space->size, LARGEST_CHUNK))))
        return;
    *space = (struct live_space){mapping.chunk, mapping.size, .is_counted = false};
    space->chunk->size = mapping.size;
    space->chunk->writer = DUMP_LIVE_WRITER;
    space->chunk->flags = DUMP_CHUNK_DEFINITIONS;
    space->chunk->magic = DUMP_CHUNK_MAGIC;
}

void *live_add(struct live_space *space, enum dump_kind kind, size_t size)
{
    size_t record_size = PREFIX_BYTES + (size + 7) / 8 * 8;
    struct live_request request = {space, record_size};
    if (!has_room(&request))
        work_stack_run(work_stack_current, begin_chunk, &request);
    if (!has_room(&request))
        return NULL;
    uint8_t *record = (uint8_t *)(space->chunk + 1) + space->chunk->used;
    size_t length = record_size - 3;
    record[0] = kind;
    record[1] = (uint8_t)length | 0x80;
    record[2] = length >> 7;
    space->chunk->used += record_size;
    return record + PREFIX_BYTES;
}
