/*
 * The chunks of a file that may be growing, or reusing them. An update reads only the headers that
 * may have changed since the last one. Private to the reader.
 */
#ifndef PROFINJ_DUMP_CHUNK_INDEX_H
#define PROFINJ_DUMP_CHUNK_INDEX_H

#include "analyzer/dump/dump.h"

struct dump_source {
    struct dump *dump;
    int fd; /* or -1 for dump.bytes */
};

bool source_read(struct dump_source source, uint64_t offset, void *out, size_t size);
struct dump_ring_header source_ring_header(struct dump_source source);

struct indexed_chunk {
    struct dump_chunk header;
    uint64_t offset;
    uint64_t end_timestamp; /* when its writer began the next; 0 while it may grow */
    uint32_t passed;        /* bytes that a checkpoint has taken in */
};

/* Starts as all zero. */
struct chunk_index {
    struct indexed_chunk *all; /* by offset */
    size_t all_count;
    /* Those that may still matter, by writer and then by time. */
    struct indexed_chunk **chunks;
    size_t count;
};

/*
 * `chunks` leaves out the full ones that a checkpoint has passed, and those of a ring that ended
 * before the timestamp `cut`.
 */
void chunk_index_update(struct chunk_index *index, struct dump_source source, uint64_t cut);
void chunk_index_deinit(struct chunk_index *index);

/* Whether it has records in time order: it is no table, and is not updated in place. */
static inline bool chunk_is_sequential(const struct dump_chunk *header)
{
    return !(header->flags & (DUMP_CHUNK_FRAMES | DUMP_CHUNK_KEPT)) &&
           header->writer != DUMP_LIVE_WRITER;
}

#endif
