/*
 * Appends records to the dump. A writer serves one caller at a time: a thread's own may be used
 * between thread_enter() and thread_leave(), and in every function of a source.
 */
#ifndef PROFINJ_DUMP_WRITER_H
#define PROFINJ_DUMP_WRITER_H

#include <stddef.h>

#include "preload/dump/file.h"
#include "preload/sys/clock.h"

enum {
    NUMBER_MAX_BYTES = 10
};

/* A writer of all zeros is ready for use. */
struct writer {
    uint8_t *cursor;
    uint8_t *limit;
    uint64_t last_timestamp;
    uintptr_t last_address;
    /* Thread and region in one word, so that a signal sees a change whole or not at all. */
    _Atomic uint64_t context;
    uint64_t written_context;
    struct chunk_mapping mapping;
    uint32_t id;
    uint32_t chunk_count;
};

enum {
    WRITER_REGION_SHIFT = 32
};

/* Says whose the following events are. It writes nothing, so it needs no thread_enter(). */
static inline void writer_set_context(struct writer *writer, uint32_t thread, uint32_t region)
{
    uint64_t context = thread | (uint64_t)region << WRITER_REGION_SHIFT;
    /* Relaxed: only signal handlers of the same thread race with this. */
    atomic_store_explicit(&writer->context, context, memory_order_relaxed);
}

/* Writes a record of numbers; false if there is no room: WRITE_RECORD(writer, DUMP_UNMAP, a, n). */
#define WRITE_RECORD(writer, kind, ...) WRITE_TEXT_RECORD(writer, kind, NULL, 0, __VA_ARGS__)

/* The same with a text after the numbers, which is cut at DUMP_MAX_TEXT. */
#define WRITE_TEXT_RECORD(writer, kind, text, length, ...)    \
    writer_put(writer, kind, (const uint64_t[]){__VA_ARGS__}, \
               sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), text, length)

bool writer_put(struct writer *writer, uint8_t kind, const uint64_t *numbers, size_t count,
                const void *text, size_t length);

/*
 * For any other record. Returns where up to `size` bytes of fields go, or NULL. The record counts
 * once writer_commit() has been given their end.
 */
uint8_t *writer_begin(struct writer *writer, uint8_t kind, size_t size);
void writer_commit(struct writer *writer, uint8_t *end);

static ALWAYS_INLINE uint8_t *encode_number(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)number | 0x80;
    *out++ = (uint8_t)number;
    return out;
}

static ALWAYS_INLINE uint64_t zigzag(int64_t difference)
{
    return (uint64_t)difference << 1 ^ (uint64_t)(difference >> 63);
}

uint8_t *encode_text(uint8_t *out, const void *text, size_t length);

/* Brings the context up to date, and makes room for `size` bytes. */
bool writer_prepare(struct writer *writer, size_t size);

static ALWAYS_INLINE bool writer_reserve(struct writer *writer, size_t size)
{
    /* Relaxed: as in writer_set_context(). */
    uint64_t context = atomic_load_explicit(&writer->context, memory_order_relaxed);
    return LIKELY(context == writer->written_context &&
                  (size_t)(writer->limit - writer->cursor) >= size) ||
           writer_prepare(writer, size);
}

static ALWAYS_INLINE uint64_t writer_advance_time(struct writer *writer, bool ordered)
{
    uint64_t now = clock_timestamp(ordered);
    uint64_t delta = SATURATING_SUB(now, writer->last_timestamp);
    writer->last_timestamp += delta;
    return delta;
}

static ALWAYS_INLINE void writer_publish(struct writer *writer, uint8_t *end)
{
    struct dump_chunk *chunk = writer->mapping.chunk;
    writer->cursor = end;
    /* Release: a reader of a growing dump must see the bytes before their length. */
    atomic_store_explicit(&chunk->used, end - (uint8_t *)(chunk + 1), memory_order_release);
}

/* Like writer_begin() for a heap record, up to its address. It ends with writer_publish(). */
static ALWAYS_INLINE uint8_t *writer_begin_heap(struct writer *writer, uint8_t kind,
                                                uintptr_t address, bool ordered)
{
    if (!writer_reserve(writer, 1 + 4 * NUMBER_MAX_BYTES))
        return NULL;
    uint64_t delta = writer_advance_time(writer, ordered);
    int64_t step = (int64_t)(address - writer->last_address);
    writer->last_address = address;
    uint8_t *out = writer->cursor;
    *out++ = kind | MIN(delta, DUMP_SHORT_DELTA);
    if (delta >= DUMP_SHORT_DELTA)
        out = encode_number(out, delta - DUMP_SHORT_DELTA);
    return encode_number(out, step % 16 == 0 ? zigzag(step >> 4) * 2 : zigzag(step) * 2 + 1);
}

#endif
