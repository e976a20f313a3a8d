/*
 * Under PROFINJ_KEEP, the full chunks that wait to be used again, oldest first. All but
 * ring_start() may be called anywhere, while the process records.
 */
#ifndef PROFINJ_DUMP_RING_H
#define PROFINJ_DUMP_RING_H

#include "preload/common/ring_format.h"
#include "preload/dump/file.h"
#include "preload/dump/process.h"

static ALWAYS_INLINE bool ring_is_on(void)
{
    return UNLIKELY(process.settings.keep.is_on);
}

static inline struct dump_ring_header *ring_header(void)
{
    return (struct dump_ring_header *)((char *)dump_header + DUMP_RING_HEADER_OFFSET);
}

/* At the start of a process image, with the size that the file may reach. False without memory. */
bool ring_start(uint64_t capacity);

uint64_t ring_capacity(void);

/* No chunk is larger, unless one record needs it. */
uint32_t ring_chunk_limit(void);

/*
 * Counts a new writer, and returns the bytes by which the file should grow for it. Each holds a
 * chunk, so that hundreds of idle threads would otherwise leave no room for the others' records.
 */
uint32_t ring_count_writer(void);

/* Adds a chunk whose last record is at that timestamp. It must not be written again. */
void ring_add(const struct chunk_mapping *mapping, uint64_t last_timestamp);

/*
 * Takes the oldest chunk of at least `least` bytes, moves the horizon past it, and sets the offset
 * and size of `place`. Unless the file `is_full`, only a chunk older than PROFINJ_KEEP is taken.
 */
bool ring_take(bool is_full, uint32_t least, struct chunk_mapping *place);

/* Empties a chunk that was just mapped, and gives it its turn. */
void ring_begin_chunk(struct dump_chunk *chunk, uint32_t size);

#endif
