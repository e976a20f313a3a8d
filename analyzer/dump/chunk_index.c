#include "analyzer/dump/chunk_index.h"

#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"

enum {
    /* Turns wrap around. One that is less than this ahead of the header's is newer. */
    MAX_NEWER_TURNS = 1 << 24,
};

bool source_read(struct dump_source source, uint64_t offset, void *out, size_t size)
{
    if (source.fd >= 0)
        return pread(source.fd, out, size, (off_t)offset) == (ssize_t)size;
    struct cursor rest = cursor_from(cursor_over(source.dump->bytes, source.dump->size), offset);
    return cursor_copy(&rest, out, size);
}

struct dump_ring_header source_ring_header(struct dump_source source)
{
    struct dump_ring_header header = {0};
    if (source.dump->header.version == DUMP_RING_VERSION)
        source_read(source, DUMP_RING_HEADER_OFFSET, &header, sizeof(header));
    return header;
}

static uint32_t step_over(const struct dump_chunk *header)
{
    bool has_size = header->size >= DUMP_PAGE && header->size <= DUMP_MAX_CHUNK &&
                    header->size % DUMP_PAGE == 0;
    return has_size ? header->size : DUMP_PAGE;
}

/* Leaves out the chunks that are begun meanwhile: finding only some of them would leave gaps. */
static void read_headers(struct chunk_index *index, struct dump_source source)
{
    struct dump *dump = source.dump;
    /* The horizon passes a chunk before that gets a new turn, so it is read second. */
    struct dump_ring_header first = source_ring_header(source);
    struct dump_ring_header second = source_ring_header(source);
    uint32_t turn = first.turn;
    uint64_t horizon = second.horizon, size = 0;
    source_read(source, offsetof(struct dump_header, size), &size, sizeof(size));
    if (dump->header.size > dump->file_size)
        dump_mark_damaged(dump, dump->file_size, "the file is cut short");

    AUTO_FREE struct indexed_chunk *old = index->all;
    size_t old_count = index->all_count, at = 0, capacity = 0;
    index->all = array_reserve(NULL, sizeof(*old), old_count, &capacity);
    index->all_count = 0;
    for (uint64_t offset = dump->header.header_size; offset < size;) {
        while (at < old_count && old[at].offset < offset)
            at++;
        struct indexed_chunk chunk = {.offset = offset};
        if (at < old_count && old[at].offset == offset)
            chunk = old[at];
        const struct dump_chunk *header = &chunk.header;
        if (!chunk.end_timestamp || header->start_timestamp < horizon) {
            chunk.end_timestamp = 0;
            if (!source_read(source, offset, &chunk.header, sizeof(chunk.header)))
                break;
        }
        if (dump_chunk_is_valid(header)) {
            if (header->turn - turn - 1 >= MAX_NEWER_TURNS)
                *ARRAY_PUSH(index->all, index->all_count, capacity) = chunk;
        } else if (header->magic && dump->header.end == DUMP_END_EXIT) {
            dump_mark_damaged(dump, offset, "a chunk's header is malformed");
        }
        offset += step_over(header);
    }
}

static int compare_chunks(const void *left, const void *right)
{
    const struct indexed_chunk *first = *(struct indexed_chunk *const *)left;
    const struct indexed_chunk *second = *(struct indexed_chunk *const *)right;
    const struct dump_chunk *a = &first->header, *b = &second->header;
    if (a->writer != b->writer)
        return COMPARE(a->writer, b->writer);
    if (a->start_timestamp != b->start_timestamp)
        return COMPARE(a->start_timestamp, b->start_timestamp);
    return a->turn != b->turn ? COMPARE(a->turn, b->turn) : COMPARE(first, second);
}

static bool is_behind(const struct indexed_chunk *chunk, uint64_t cut)
{
    return chunk->end_timestamp &&
           (chunk->end_timestamp < cut || chunk->passed == chunk->header.used);
}

void chunk_index_update(struct chunk_index *index, struct dump_source source, uint64_t cut)
{
    read_headers(index, source);
    free(index->chunks);
    struct indexed_chunk **chunks = index->chunks = xcalloc(index->all_count, sizeof(*chunks));
    size_t count = 0;
    for (size_t i = 0; i < index->all_count; i++) {
        if (!is_behind(&index->all[i], cut))
            chunks[count++] = &index->all[i];
    }
    qsort(chunks, count, sizeof(*chunks), compare_chunks);
    index->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!chunks[i]->end_timestamp && chunk_is_sequential(&chunks[i]->header) && i + 1 < count &&
            chunks[i + 1]->header.writer == chunks[i]->header.writer)
            chunks[i]->end_timestamp = chunks[i + 1]->header.start_timestamp;
        if (!is_behind(chunks[i], cut))
            chunks[index->count++] = chunks[i];
    }
}

void chunk_index_deinit(struct chunk_index *index)
{
    free(index->all);
    free(index->chunks);
    *index = (struct chunk_index){0};
}
