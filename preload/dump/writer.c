#include "preload/dump/writer.h"

#include <string.h>

#include "preload/dump/keep.h"
#include "preload/dump/process.h"
#include "preload/dump/ring.h"
#include "preload/dump/spare_pages.h"
#include "preload/sys/memory.h"
#include "preload/sys/work_stack.h"

enum {
    /* The kind, a length that can span a whole chunk, and the timestamp delta. */
    MAX_PREAMBLE = 1 + 3 + NUMBER_MAX_BYTES,
    MAX_CONTEXT_RECORD = MAX_PREAMBLE + 2 * NUMBER_MAX_BYTES,
    /* A chunk is resident while it is written, and its unused end stays in the file. */
    LARGE_CHUNK = 32 << 10,
    EXACT_CHUNK = 256 << 10,
    MAX_FIELDS = 15,
};

/* The size in memory of each field of each kind, which tells numbers from bytes. A 0 ends a row. */
static const uint8_t field_sizes[DUMP_KIND_LIMIT][MAX_FIELDS + 1] = {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): `fields` is a list. */
#define RECORD(kind, number, name, fields) [kind] = {fields 0},
#define FIELD(type, name) sizeof(dump_field_##type),
#include "preload/common/records.def"
};

static _Atomic uint32_t last_writer_id;

/* Chunks start small, since many writers have few records, and double after every second one. */
static uint32_t next_chunk_size(const struct writer *writer)
{
    uint32_t size = page_round_up(DUMP_PAGE << MIN(writer->chunk_count / 2, 8));
    return MIN(size, process_has_exact_heap() ? EXACT_CHUNK : LARGE_CHUNK);
}

static bool map_next_chunk(struct writer *writer, uint32_t least)
{
    if (!writer->mapping.chunk && least == page_size() && !ring_is_on())
        return spare_pages_take(&writer->mapping);
    return dump_file_next_chunk(&writer->mapping, least, MAX(least, next_chunk_size(writer)));
}

static bool begin_chunk(struct writer *writer, size_t needed)
{
    uint32_t least = page_round_up(sizeof(struct dump_chunk) + needed);
    if (ring_is_on() && writer->cursor) {
        ring_add(&writer->mapping, writer->last_timestamp);
        writer->cursor = writer->limit = NULL;
    }
    if (!writer->id) {
        writer->id = ++last_writer_id;
        dump_file_count_writer();
    }
    if (!map_next_chunk(writer, least))
        return false;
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

/* An upper bound on the encoded size of a record. */
static size_t record_size_limit(enum dump_kind kind, const char *field)
{
    size_t limit = MAX_PREAMBLE;
    for (const uint8_t *size = field_sizes[kind]; *size; field += *size++) {
        limit += NUMBER_MAX_BYTES;
        if (*size == sizeof(struct dump_bytes))
            limit += MIN(((const struct dump_bytes *)field)->length, DUMP_MAX_TEXT);
    }
    return limit;
}

/* Cuts bytes at DUMP_MAX_TEXT. A last field that was not given, such as a tail, is left out. */
static uint8_t *encode_bytes(uint8_t *out, const struct dump_bytes *bytes, bool is_last)
{
    if (!bytes->data)
        return is_last ? out : encode_number(out, 0);
    size_t length = MIN(bytes->length, DUMP_MAX_TEXT);
    return mempcpy(encode_number(out, length), bytes->data, length);
}

/* Encodes a record at the cursor, all but its length, and returns the end. There must be room. */
static uint8_t *encode_record(struct writer *writer, enum dump_kind kind, const char *field)
{
    if (kind < DUMP_FIRST_EVENT && !writer->mapping.chunk->flags)
        writer->mapping.chunk->flags = DUMP_CHUNK_DEFINITIONS;
    writer->cursor[0] = kind;
    uint8_t *out = encode_number(writer->cursor + 2, writer_advance_time(writer, true));
    for (const uint8_t *size = field_sizes[kind]; *size; field += *size++) {
        out = *size == sizeof(uint64_t)
                  ? encode_number(out, *(const uint64_t *)field)
                  : encode_bytes(out, (const struct dump_bytes *)field, !size[1]);
    }
    return out;
}

/* Fills in the length. encode_record() left one byte for it, which is enough for most records. */
static void commit(struct writer *writer, uint8_t *end)
{
    uint8_t *body = writer->cursor + 2;
    size_t length = end - body;
    size_t extra = (length >= 1 << 7) + (length >= 1 << 14);
    if (extra)
        memmove(body + extra, body, length);
    encode_number(writer->cursor + 1, length);
    writer_publish(writer, end + extra);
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

/* Blocks signals: a handler that forks or calls longjmp must not find the chunk half replaced. */
static bool begin_chunk_blocked(struct writer *writer, size_t needed)
{
    struct chunk_request request = {writer, needed, false};
    work_stack_run(work_stack_current, grant_chunk, &request);
    return request.is_granted;
}

bool writer_prepare(struct writer *writer, size_t size)
{
    size += MAX_CONTEXT_RECORD;
    if ((size_t)(writer->limit - writer->cursor) < size && !begin_chunk_blocked(writer, size))
        return false;
    uint64_t context = writer->context;
    if (context != writer->written_context) {
        const struct new_context_record fields = {.thread = (uint32_t)context,
                                                  .region = context >> WRITER_REGION_SHIFT};
        commit(writer, encode_record(writer, DUMP_CONTEXT, (const char *)&fields));
        writer->written_context = context;
    }
    return true;
}

/* Returns where a tail of up to `tail_numbers` numbers goes, or NULL. commit() ends the record. */
static uint8_t *begin(struct writer *writer, enum dump_kind kind, const void *fields,
                      size_t tail_numbers)
{
    size_t size = record_size_limit(kind, fields) + tail_numbers * NUMBER_MAX_BYTES;
    return writer_reserve(writer, size) ? encode_record(writer, kind, fields) : NULL;
}

bool writer_append(struct writer *writer, enum dump_kind kind, const void *fields)
{
    uint8_t *end = begin(writer, kind, fields, 0);
    if (end)
        commit(writer, end);
    return end;
}

bool writer_put(struct writer *writer, enum dump_kind kind, const void *fields)
{
    return ring_is_on() ? keep_put(writer, kind, fields) : writer_append(writer, kind, fields);
}

const uint8_t *writer_field_sizes(enum dump_kind kind)
{
    return field_sizes[kind];
}

bool writer_put_stack(struct writer *writer, uint64_t first_id, uint64_t parent_id,
                      const uintptr_t *frames, size_t count)
{
    const struct stack_record fields = {
        .first_id = first_id, .parent_id = parent_id, .count = count};
    uint8_t *out = begin(writer, DUMP_STACK, &fields, count);
    if (!out)
        return false;
    for (size_t i = 0; i < count; i++)
        out = encode_number(out, zigzag((int64_t)(frames[i] - (i ? frames[i - 1] : 0))));
    commit(writer, out);
    return true;
}

size_t writer_put_registers(struct writer *writer, const uintptr_t *registers, size_t count,
                            size_t sp_index, const struct dump_word *words, size_t word_count)
{
    uint8_t *start =
        begin(writer, DUMP_REGISTERS, &(struct registers_record){0}, count + 1 + 2 * word_count);
    if (!start)
        return 0;
    uint8_t *out = start;
    for (size_t i = 0; i < count; i++)
        out = encode_number(out, registers[i]);
    out = encode_number(out, word_count);
    for (size_t i = 0; i < word_count; i++) {
        out = encode_number(out, zigzag((int64_t)(words[i].address - registers[sp_index])));
        out = encode_number(out, words[i].value);
    }
    commit(writer, out);
    return out - start;
}
