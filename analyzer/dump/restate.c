/* Turns the copied chunks and kept records of a ring into the chunks of an ordinary dump. */
#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/ring.h"
#include "analyzer/dump/scan.h"

/* The library's live records have the one above it. */
#define RESTATED_WRITER (UINT32_MAX - 1)

/* A chunk that is being written. */
struct encoder {
    struct byte_list bytes;
    uint64_t timestamp;
    uint64_t address;
};

static void put_bytes(struct byte_list *list, struct cursor bytes)
{
    size_t count = cursor_left(&bytes);
    cursor_copy(&bytes, byte_list_extend(list, count), count);
}

static void put_number(struct byte_list *list, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *byte_list_extend(list, 1) = (uint8_t)number | 0x80;
    *byte_list_extend(list, 1) = number;
}

static size_t number_size(uint64_t number)
{
    return (64 - __builtin_clzll(number | 1) + 6) / 7;
}

static void put_record(struct encoder *out, unsigned kind, uint64_t timestamp, struct cursor fields)
{
    uint64_t delta = timestamp - out->timestamp;
    out->timestamp = timestamp;
    put_number(&out->bytes, kind);
    put_number(&out->bytes, number_size(delta) + cursor_left(&fields));
    put_number(&out->bytes, delta);
    put_bytes(&out->bytes, fields);
}

/* For a record whose fields are all numbers. */
static void put_numbers(struct encoder *out, unsigned kind, uint64_t timestamp,
                        const uint64_t *numbers, size_t count)
{
    struct byte_list fields = {0};
    for (size_t i = 0; i < count; i++)
        put_number(&fields, numbers[i]);
    put_record(out, kind, timestamp, cursor_over(fields.items, fields.count));
    free(fields.items);
}

static void put_heap_record(struct encoder *out, unsigned kind, uint64_t timestamp,
                            struct kept_block_record block)
{
    uint64_t delta = timestamp - out->timestamp, step = block.address - out->address;
    out->timestamp = timestamp;
    out->address = block.address;
    *byte_list_extend(&out->bytes, 1) =
        kind | (delta < DUMP_SHORT_DELTA ? delta : DUMP_SHORT_DELTA);
    if (delta >= DUMP_SHORT_DELTA)
        put_number(&out->bytes, delta - DUMP_SHORT_DELTA);
    put_number(&out->bytes, (step << 1 ^ -(step >> 63)) * 2 + 1);
    if (kind < DUMP_FREE) {
        put_number(&out->bytes, block.stack);
        put_number(&out->bytes, block.size);
    }
}

static struct cursor fields_of(const struct ring_copy *copy, const struct restated *restated)
{
    return cursor_over(copy->fields.items + restated->offset, restated->length);
}

bool restated_decode(const struct ring_copy *copy, const struct restated *restated,
                     struct record *record)
{
    struct dump_definition definition = {restated->kind, .fields = fields_of(copy, restated)};
    return dump_decode_definition(&definition, record);
}

void restated_add(struct ring_copy *copy, struct cursor bytes)
{
    struct restated restated = {.timestamp = cursor_number(&bytes), .offset = copy->fields.count};
    restated.thread = cursor_number(&bytes);
    restated.region = cursor_number(&bytes);
    uint64_t kind = cursor_number(&bytes);
    if (bytes.failed || kind == 0 || kind >= DUMP_KIND_LIMIT ||
        restated.timestamp >= SCAN_TIME_LIMIT)
        return;
    restated.kind = kind;
    restated.length = cursor_left(&bytes);
    put_bytes(&copy->fields, bytes);
    struct record record;
    if (kind == DUMP_KEPT_BLOCK && restated_decode(copy, &restated, &record)) {
        restated.kind = DUMP_ALLOC;
        restated.block = record.kept_block;
    }
    *ARRAY_PUSH(copy->records, copy->record_count, copy->record_capacity) = restated;
}

void restated_add_fields(struct ring_copy *copy, enum dump_kind kind, uint64_t timestamp,
                         const uint64_t *numbers, size_t count)
{
    size_t offset = copy->fields.count;
    for (size_t i = 0; i < count; i++)
        put_number(&copy->fields, numbers[i]);
    *ARRAY_PUSH(copy->records, copy->record_count, copy->record_capacity) = (struct restated){
        timestamp, .kind = kind, .offset = offset, .length = copy->fields.count - offset};
}

static struct scan scan_copied(const struct ring_copy *copy, const struct dump_chunk_data *chunk)
{
    copy->dump->bytes = copy->bytes.items;
    return scan_begin(copy->dump, chunk);
}

static void collect_retired(struct ring_copy *copy, const struct dump_chunk_data *chunk)
{
    struct dump *dump = copy->dump;
    struct record record;
    for (struct scan scan = scan_copied(copy, chunk); scan_next(&scan, dump);) {
        struct dump_definition definition = {scan.kind, .fields = scan.fields};
        if (scan.kind == DUMP_RETIRED_FRAME && dump_decode_definition(&definition, &record))
            *ARRAY_PUSH(dump->frames, dump->frame_count, copy->frame_capacity) =
                record.retired_frame;
        else if (scan.kind == DUMP_RETIRED && scan.timestamp >= copy->cut &&
                 dump_decode_definition(&definition, &record))
            restated_add(copy, cursor_over(record.retired.bytes.data, record.retired.bytes.length));
        scan_skip_heap_records(&scan);
    }
}

/* Makes the encoder's bytes those of a chunk. */
static void finish_chunk(struct ring_copy *copy, struct encoder *out, struct dump_chunk_data *chunk)
{
    chunk->offset = copy->bytes.count;
    chunk->length = out->bytes.count;
    put_bytes(&copy->bytes, cursor_over(out->bytes.items, out->bytes.count));
    free(out->bytes.items);
}

/* What lies before the cut is incomplete: an allocation there may have lost its free. */
static void trim(struct ring_copy *copy, struct dump_chunk_data *chunk)
{
    struct encoder out = {.timestamp = chunk->start_timestamp};
    for (struct scan scan = scan_copied(copy, chunk); scan_next(&scan, copy->dump);) {
        if (scan.timestamp < copy->cut && scan.kind != DUMP_CONTEXT)
            continue;
        if (scan.kind < DUMP_ALLOC)
            put_record(&out, scan.kind, scan.timestamp, scan.fields);
        else
            put_heap_record(&out, scan.kind, scan.timestamp,
                            (struct kept_block_record){.stack = scan.stack_id,
                                                       .address = scan.address,
                                                       .size = scan.size});
    }
    finish_chunk(copy, &out, chunk);
}

/* By time, and frees first. Records that are equal in this order are copies of one. */
static int compare_restated(const void *left, const void *right, void *fields)
{
    const struct restated *a = left, *b = right;
    if (a->timestamp != b->timestamp)
        return COMPARE(a->timestamp, b->timestamp);
    if (a->kind != b->kind)
        return COMPARE(b->kind, a->kind);
    if (a->block.address != b->block.address)
        return COMPARE(a->block.address, b->block.address);
    /* A mapping comes before the pieces that a partial munmap left of it, which differ in length.
     */
    if (a->length != b->length || a->length == 0)
        return COMPARE(b->length, a->length);
    return memcmp((uint8_t *)fields + b->offset, (uint8_t *)fields + a->offset, a->length);
}

/* The ring has all events from the cut on. */
static void sort_restated(struct ring_copy *copy)
{
    if (copy->record_count)
        qsort_r(copy->records, copy->record_count, sizeof(*copy->records), compare_restated,
                copy->fields.items);
    size_t count = 0;
    for (const struct restated *at = copy->records; at < copy->records + copy->record_count; at++) {
        bool is_event = at->kind >= DUMP_FIRST_EVENT || at->kind == DUMP_HEAP_LEVEL;
        if ((!is_event || at->timestamp < copy->cut) &&
            (count == 0 || compare_restated(at, &copy->records[count - 1], copy->fields.items)))
            copy->records[count++] = *at;
    }
    copy->record_count = count;
}

/* An allocation's record has its period in the high bits of its size. */
static struct kept_block_record with_doublings(const struct dump *dump,
                                               struct kept_block_record block)
{
    for (uint64_t doublings = 1; doublings <= DUMP_MAX_DOUBLINGS; doublings++)
        if (block.period && block.period == dump->header.heap_period << doublings)
            block.size |= doublings << DUMP_DOUBLINGS_SHIFT;
    return block;
}

static void add_restated_chunk(struct ring_copy *copy)
{
    struct encoder out = {0};
    uint64_t context[2] = {0};
    for (const struct restated *at = copy->records; at < copy->records + copy->record_count; at++) {
        if (at->kind >= DUMP_FIRST_EVENT &&
            (at->thread != context[0] || at->region != context[1])) {
            context[0] = at->thread;
            context[1] = at->region;
            put_numbers(&out, DUMP_CONTEXT, at->timestamp, context, ARRAY_LENGTH(context));
        }
        if (at->kind >= DUMP_ALLOC)
            put_heap_record(&out, at->kind, at->timestamp, with_doublings(copy->dump, at->block));
        else if (at->kind != DUMP_HEAP_LEVEL)
            put_record(&out, at->kind, at->timestamp, fields_of(copy, at));
    }
    struct dump *dump = copy->dump;
    struct dump_chunk_data *chunk =
        ARRAY_PUSH(dump->chunks, dump->chunk_count, copy->chunk_capacity);
    *chunk = (struct dump_chunk_data){.writer = RESTATED_WRITER, .flags = DUMP_CHUNK_DEFINITIONS};
    finish_chunk(copy, &out, chunk);
}

void restate_chunks(struct ring_copy *copy, uint64_t last_timestamp)
{
    struct dump *dump = copy->dump;
    size_t count = 0;
    for (size_t i = 0; i < dump->chunk_count; i++) {
        struct dump_chunk_data chunk = dump->chunks[i];
        if (chunk.flags & DUMP_CHUNK_DEFINITIONS)
            collect_retired(copy, &chunk);
        if (chunk.start_timestamp < copy->cut && chunk.writer != DUMP_LIVE_WRITER)
            trim(copy, &chunk);
        if (chunk.start_timestamp <= last_timestamp)
            dump->chunks[count++] = chunk;
    }
    dump->chunk_count = count;
    sort_restated(copy);
    size_t sorted = copy->record_count;
    history_restate(copy);
    if (copy->record_count > sorted)
        sort_restated(copy);
    add_restated_chunk(copy);
}
