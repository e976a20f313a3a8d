#include "preload/dump/writer.h"

#include <string.h>

#include "preload/runtime/process.h"
#include "preload/sys/memory.h"

enum {
    /* Kind, a length that fits a whole chunk, and ticks. */
    MAX_PREAMBLE = 1 + 3 + NUMBER_MAX_BYTES,
    MAX_CONTEXT_RECORD = MAX_PREAMBLE + 2 * NUMBER_MAX_BYTES,
    /* A chunk is resident while it is written, and its unused end stays in the file. */
    LARGE_CHUNK = 32 << 10,
    EXACT_CHUNK = 256 << 10,
};

static _Atomic uint32_t last_writer_id;

/* Chunks start at a page, for a writer that has little to say, and double. */
static uint32_t next_chunk_size(const struct writer *writer)
{
    uint32_t size = DUMP_PAGE << MIN(writer->chunk_count / 2, 8);
    return MIN(size, process_has_exact_heap() ? EXACT_CHUNK : LARGE_CHUNK);
}

static bool begin_chunk(struct writer *writer, size_t needed)
{
    uint32_t least = page_round_up(sizeof(struct dump_chunk) + needed);
    if (!dump_file_next_chunk(&writer->mapping, least, MAX(least, next_chunk_size(writer))))
        return false;
    if (!writer->id)
        writer->id = ++last_writer_id;
    writer->chunk_count++;
    writer->last_address = 0;
    writer->written_context = 0;

    struct dump_chunk *chunk = writer->mapping.chunk;
    writer->cursor = (uint8_t *)(chunk + 1);
    writer->limit = (uint8_t *)chunk + writer->mapping.size;
    chunk->size = writer->mapping.size;
    chunk->writer = writer->id;
    writer_advance_time(writer, false);
    chunk->start_timestamp = writer->last_timestamp;
    chunk->magic = DUMP_CHUNK_MAGIC;
    return true;
}

static uint8_t *put_preamble(struct writer *writer, uint8_t kind)
{
    if (kind < DUMP_FIRST_EVENT && !writer->mapping.chunk->flags)
        writer->mapping.chunk->flags = DUMP_CHUNK_DEFINITIONS;
    writer->cursor[0] = kind;
    return encode_number(writer->cursor + 2, writer_advance_time(writer, true));
}

struct chunk_request {
    struct writer *writer;
    size_t needed;
    bool is_granted;
};

static void grant_chunk(void *argument)
{
    struct chunk_request *request = argument;
    request->is_granted = begin_chunk(request->writer, request->needed);
}

/* A handler of the program's that forks or jumps must not find the mapping half replaced. */
static bool begin_chunk_blocked(struct writer *writer, size_t needed)
{
    struct chunk_request request = {writer, needed, false};
    process_run_with_room(NULL, grant_chunk, &request);
    return request.is_granted;
}

bool writer_prepare(struct writer *writer, size_t size)
{
    size += MAX_CONTEXT_RECORD;
    if ((size_t)(writer->limit - writer->cursor) < size && !begin_chunk_blocked(writer, size))
        return false;
    uint64_t context = writer->context;
    if (context != writer->written_context) {
        uint8_t *out = put_preamble(writer, DUMP_CONTEXT);
        out = encode_number(out, (uint32_t)context);
        writer_commit(writer, encode_number(out, context >> WRITER_REGION_SHIFT));
        writer->written_context = context;
    }
    return true;
}

uint8_t *writer_begin(struct writer *writer, uint8_t kind, size_t size)
{
    return writer_reserve(writer, MAX_PREAMBLE + size) ? put_preamble(writer, kind) : NULL;
}

/* put_preamble() left one byte for the length, which is enough for most records. */
void writer_commit(struct writer *writer, uint8_t *end)
{
    uint8_t *body = writer->cursor + 2;
    size_t length = end - body;
    size_t extra = (length >= 1 << 7) + (length >= 1 << 14);
    if (extra)
        memmove(body + extra, body, length);
    encode_number(writer->cursor + 1, length);
    writer_publish(writer, end + extra);
}

uint8_t *encode_text(uint8_t *out, const void *text, size_t length)
{
    return mempcpy(encode_number(out, length), text, length);
}

bool writer_put(struct writer *writer, uint8_t kind, const uint64_t *numbers, size_t count,
                const void *text, size_t length)
{
    length = MIN(length, DUMP_MAX_TEXT);
    uint8_t *out = writer_begin(writer, kind, (count + 1) * NUMBER_MAX_BYTES + length);
    if (!out)
        return false;
    for (size_t i = 0; i < count; i++)
        out = encode_number(out, numbers[i]);
    writer_commit(writer, text ? encode_text(out, text, length) : out);
    return true;
}
