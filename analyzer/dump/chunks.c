/* Finds the chunks of a dump without touching its holes. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/scan.h"

enum {
    /* The kernel maps about this much around each page that is read. */
    FAULT_AROUND = 64 << 10,
    RELEASE_AFTER = 8 << 20,
};

/* Uses pread: on tmpfs, reading a hole through the mapping allocates it or raises SIGBUS. */
static bool chunk_read(const struct dump *dump, int fd, uint64_t offset, struct dump_chunk *chunk)
{
    if (offset > dump->size || dump->size - offset < sizeof(*chunk))
        return false;
    if (fd >= 0)
        return pread(fd, chunk, sizeof(*chunk), (off_t)offset) == sizeof(*chunk);
    memcpy(chunk, dump->bytes + offset, sizeof(*chunk));
    return true;
}

static uint64_t next_page_with_data(const struct dump *dump, int fd, uint64_t offset)
{
    uint64_t next = offset + DUMP_PAGE;
    if (fd < 0)
        return next;
    off_t data = lseek(fd, (off_t)next, SEEK_DATA);
    if (data < 0)
        return errno == ENXIO ? dump->size : next;
    return (uint64_t)data > next ? (uint64_t)data / DUMP_PAGE * DUMP_PAGE : next;
}

bool dump_chunk_is_valid(const struct dump_chunk *chunk)
{
    return chunk->magic == DUMP_CHUNK_MAGIC && chunk->size >= DUMP_PAGE &&
           chunk->size <= DUMP_MAX_CHUNK && chunk->size % DUMP_PAGE == 0 &&
           chunk->used <= chunk->size - sizeof(*chunk) && chunk->start_timestamp < SCAN_TIME_LIMIT;
}

static struct dump_chunk_data chunk_data(struct dump *dump, uint64_t offset,
                                         const struct dump_chunk *chunk)
{
    struct dump_chunk_data data = {.offset = offset + sizeof(*chunk),
                                   .start_timestamp = chunk->start_timestamp,
                                   .length = chunk->used,
                                   .writer = chunk->writer,
                                   .flags = chunk->flags};
    if (data.length > dump->size - data.offset) {
        data.length = dump->size - data.offset;
        dump_mark_damaged(dump, dump->size, "the file is cut short");
    }
    return data;
}

static int compare_chunks(const void *left, const void *right)
{
    const struct dump_chunk_data *a = left, *b = right;
    return a->writer != b->writer ? COMPARE(a->writer, b->writer) : COMPARE(a->offset, b->offset);
}

void dump_find_chunks(struct dump *dump, int fd)
{
    if (dump->header.size > dump->size)
        dump_mark_damaged(dump, dump->size, "the file is cut short");

    size_t capacity = 0;
    struct dump_chunk chunk;
    for (uint64_t offset = dump->header.header_size; chunk_read(dump, fd, offset, &chunk);) {
        if (dump_chunk_is_valid(&chunk)) {
            if (chunk.used)
                *ARRAY_PUSH(dump->chunks, dump->chunk_count, capacity) =
                    chunk_data(dump, offset, &chunk);
            offset += chunk.size;
        } else if (offset >= dump->header.size) {
            break;
        } else {
            /* A running or killed process may have a chunk whose header is half written. */
            if (chunk.magic != 0 || (chunk.used != 0 && dump->header.end != DUMP_END_NONE))
                dump_mark_damaged(dump, offset, "a chunk's header is malformed");
            offset = next_page_with_data(dump, fd, offset);
        }
    }
    if (dump->chunk_count)
        qsort(dump->chunks, dump->chunk_count, sizeof(*dump->chunks), compare_chunks);
}

void dump_will_read(struct dump *dump, const struct dump_chunk_data *data)
{
    dump->bytes_mapped_in += data->length + FAULT_AROUND;
    if (dump->bytes_mapped_in < RELEASE_AFTER || !dump->is_mapped)
        return;
    dump->bytes_mapped_in = 0;
    madvise((void *)dump->bytes, dump->size, MADV_DONTNEED);
}
