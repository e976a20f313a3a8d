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
    NUMBER_MAX_BYTES = 10,
    WRITER_MAX_HEAP_RECORD = 1 + 4 * NUMBER_MAX_BYTES,
};

/* A writer of all zeros is ready for use. */
struct writer {
    uint8_t *cursor;
    uint8_t *limit;
    uint64_t last_timestamp;
    uintptr_t last_address;
    /* Thread and region in one word, so that a signal handler never sees half an update. */
    _Atomic uint64_t context;
    uint64_t written_context;
    struct chunk_mapping mapping;
    uint32_t id;
    uint32_t chunk_count;
    bool may_map_over; /* for kept_mappings.c */
};

enum {
    WRITER_REGION_SHIFT = 32
};

/* Sets the thread and region of later records. It writes nothing, so it is safe anywhere. */
static inline void writer_set_context(struct writer *writer, uint32_t thread, uint32_t region)
{
    uint64_t context = thread | (uint64_t)region << WRITER_REGION_SHIFT;
    /* Relaxed: only signal handlers of the same thread race with this. */
    atomic_store_explicit(&writer->context, context, memory_order_relaxed);
}

/*
 * Writes a record with the fields that records.def gives its kind. False if the dump is full.
 * Example: WRITE_RECORD(writer, DUMP_UNMAP, .address = start, .length = size).
 */
#define WRITE_RECORD(writer, kind, ...) \
    writer_put(writer, kind, &(const kind##_fields){__VA_ARGS__})

bool writer_put(struct writer *writer, enum dump_kind kind, const void *fields);

/* For keep.h: only appends the record to the writer's chunk. */
bool writer_append(struct writer *writer, enum dump_kind kind, const void *fields);

/* The size in memory of each field of a kind, which tells numbers from bytes, and then 0. */
const uint8_t *writer_field_sizes(enum dump_kind kind);

/* Writes a DUMP_STACK. `frames` are outermost first. */
bool writer_put_stack(struct writer *writer, uint64_t first_id, uint64_t parent_id,
                      const uintptr_t *frames, size_t count);

/* Writes a DUMP_REGISTERS. Returns the size of its fields, or 0 if the dump is full. */
size_t writer_put_registers(struct writer *writer, const uintptr_t *registers, size_t count,
                            size_t sp_index, const struct dump_word *words, size_t word_count);

/* The rest writes heap records. It is inline because exact mode runs it for every malloc. */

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

/* The slow path of writer_reserve(): starts a chunk or writes a DUMP_CONTEXT, as needed. */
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

/* Encodes a heap record up to its address, and returns the end. NULL if the dump is full. */
static ALWAYS_INLINE uint8_t *writer_begin_heap(struct writer *writer, uint8_t kind,
                                                uintptr_t address, bool ordered)
{
    if (!writer_reserve(writer, WRITER_MAX_HEAP_RECORD))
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

/* `kind` is DUMP_ALLOC or DUMP_REALLOC. `ordered` is as for clock_timestamp(). */
static ALWAYS_INLINE bool writer_put_allocation(struct writer *writer, uint8_t kind,
                                                uintptr_t address, uint32_t stack, size_t size,
                                                bool ordered)
{
    uint8_t *out = writer_begin_heap(writer, kind, address, ordered);
    if (UNLIKELY(!out))
        return false;
    writer_publish(writer, encode_number(encode_number(out, stack), size));
    return true;
}

/* `kind` is DUMP_FREE or DUMP_FREE_TEMPORARY. */
static ALWAYS_INLINE bool writer_put_free(struct writer *writer, uint8_t kind, uintptr_t address)
{
    uint8_t *out = writer_begin_heap(writer, kind, address, false);
    if (UNLIKELY(!out))
        return false;
    writer_publish(writer, out);
    return true;
}

#endif
