#include "analyzer/dump/merge.h"

#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/scan.h"

/* One writer's chunks. `scan` is at its next record. */
struct writer {
    struct scan scan;
    struct sample_context context;
    const struct dump_chunk_data *chunk;
    const struct dump_chunk_data *end;
};

struct queue_entry {
    uint64_t key;
    struct writer *writer;
};

struct merge {
    struct dump *dump;
    uint64_t kinds;
    uint64_t last_timestamp;
    uint64_t safe_timestamp_limit; /* below it, no conversion to ns can overflow */
    size_t bytes_done;
    struct writer *writers;
    struct queue_entry *queue; /* a binary heap, least key first */
    size_t queue_length;
    struct heap_record *heap_next; /* in the batch that is being filled */
    struct heap_record *heap_end;
};

/* Orders by time. At a tie, frees and unmaps come before allocations and maps. */
static inline uint64_t scan_key(const struct scan *scan)
{
    return scan->timestamp * 2 + (scan->kind == DUMP_ALLOC || scan->kind == DUMP_REALLOC ||
                                  scan->kind == DUMP_MAP || scan->kind == DUMP_REMAP);
}

static void queue_sift(struct merge *merge, size_t at)
{
    struct queue_entry *queue = merge->queue, moved = queue[at];
    for (size_t child; (child = 2 * at + 1) < merge->queue_length; at = child) {
        child += child + 1 < merge->queue_length && queue[child + 1].key < queue[child].key;
        if (moved.key <= queue[child].key)
            break;
        queue[at] = queue[child];
    }
    queue[at] = moved;
}

struct merge *merge_create(struct dump *dump, uint64_t kinds, enum replay_order order)
{
    struct merge *merge = xcalloc(1, sizeof(*merge));
    merge->dump = dump;
    merge->kinds = kinds;
    merge->safe_timestamp_limit = SCAN_TIME_LIMIT / ((dump->ns_per_unit >> 32) + 1);
    size_t count = 0, capacity = 0;
    for (size_t i = 0; i < dump->chunk_count; i++) {
        const struct dump_chunk_data *chunk = &dump->chunks[i];
        if (i == 0 || (order == REPLAY_BY_TIME && chunk[-1].writer != chunk->writer))
            *ARRAY_PUSH(merge->writers, count, capacity) =
                (struct writer){.scan = scan_begin(dump, chunk), .chunk = chunk};
        merge->writers[count - 1].end = chunk + 1;
    }
    merge->queue = xcalloc(count, sizeof(*merge->queue));
    merge->queue_length = count;
    for (size_t i = 0; i < count; i++)
        merge->queue[i] =
            (struct queue_entry){scan_key(&merge->writers[i].scan), &merge->writers[i]};
    for (size_t i = count / 2; i-- > 0;)
        queue_sift(merge, i);
    return merge;
}

void merge_destroy(struct merge *merge)
{
    free(merge->writers);
    free(merge->queue);
    free(merge);
}

/* Decodes any record but a heap record. Returns whether it belongs in the batch. */
static bool decode_record(struct merge *merge, struct writer *writer, struct record *record)
{
    struct dump *dump = merge->dump;
    unsigned kind = writer->scan.kind;
    if (kind == 0) {
        dump_will_read(dump, writer->chunk);
        return false;
    }
    bool is_wanted = kind < DUMP_KIND_LIMIT && merge->kinds & KIND_BIT(kind);
    if (!is_wanted && kind != DUMP_CONTEXT)
        return false;
    record->kind = kind;
    record->context = writer->context;
    record->context.time_ns = dump_time_ns(dump, writer->scan.timestamp);
    bool is_valid = dump_decode_event(dump, writer->scan.fields, record);
    if (kind == DUMP_CONTEXT) {
        writer->context.thread = dump_thread(dump, record->new_context.thread);
        writer->context.region = record->new_context.region;
    }
    return is_valid && is_wanted;
}

/* Starts a run of heap records, unless the batch ends with one. */
static inline struct record *current_heap_run(struct merge *merge, struct batch *batch)
{
    if (batch->count == 0 || batch->records[batch->count - 1].kind != RECORD_HEAP) {
        batch->records[batch->count].kind = RECORD_HEAP;
        batch->records[batch->count++].heap.first = merge->heap_next;
    }
    return &batch->records[batch->count - 1];
}

static inline void decode_heap(struct dump *dump, const struct writer *writer,
                               struct heap_record *record)
{
    const struct scan *scan = &writer->scan;
    *record = (struct heap_record){
        .time_ns = dump_time_ns(dump, scan->timestamp),
        .thread = writer->context.thread,
        .region = writer->context.region,
        .kind = scan->kind,
        .address = scan->address,
        .size = scan->size < INT64_MAX ? scan->size : INT64_MAX,
    };
    if (scan->kind < DUMP_FREE)
        record->stack = dump_resolve_stack(dump, scan->stack_id, scan->rest.next);
}

/*
 * The fast path for exact mode's millions of heap records: decodes those that follow the current
 * one. It stops at a record that is unusual, near the chunk's end, or not before `limit`, and
 * leaves that to scan_next.
 */
__attribute__((noinline)) static struct heap_record *
decode_heap_run(const struct merge *merge, struct writer *writer, uint64_t limit)
{
    struct scan *scan = &writer->scan;
    const struct dump *dump = merge->dump;
    struct heap_record *out = merge->heap_next;
    const uint8_t *next = scan->rest.next;
    uint64_t timestamp = scan->timestamp, address = scan->address;
    size_t surely_in_chunk = cursor_left(&scan->rest) / SCAN_MAX_HEAP_RECORD,
           room = merge->heap_end - out;
    for (const struct heap_record *end = out + (surely_in_chunk < room ? surely_in_chunk : room);
         out < end && *next >= DUMP_ALLOC; out++) {
        struct scan peek = {.rest.next = next + 1, .address = address};
        peek.timestamp = timestamp + scan_heap_record(&peek, *next, number_unchecked);
        if (peek.rest.failed || peek.timestamp >= limit)
            break;
        out->stack = 0;
        if (peek.kind < DUMP_FREE) {
            if (peek.stack_id >= dump->low_stack_limit || !dump->low_stack_ids[peek.stack_id])
                break;
            out->stack = dump->low_stack_ids[peek.stack_id];
            out->size = peek.size;
        }
        next = peek.rest.next;
        timestamp = peek.timestamp;
        out->kind = peek.kind;
        out->address = address = peek.address;
        out->time_ns = dump->offset_ns + (uint64_t)dump_timestamp_to_ns(dump, timestamp);
        out->thread = writer->context.thread;
        out->region = writer->context.region;
    }
    scan->rest.next = next;
    scan->timestamp = timestamp;
    scan->address = address;
    return out;
}

static inline bool has_room(const struct merge *merge, const struct batch *batch)
{
    return batch->count < batch->capacity && merge->heap_next < merge->heap_end;
}

/* Decodes the first writer's records while they are the earliest. False at the end of a chunk. */
static bool read_first_writer(struct merge *merge, struct batch *batch)
{
    struct writer *writer = merge->queue[0].writer;
    uint64_t limit = UINT64_MAX;
    for (size_t i = 1; i < 3 && i < merge->queue_length; i++)
        limit = merge->queue[i].key < limit ? merge->queue[i].key : limit;

    uint64_t timestamp_limit =
        limit / 2 < merge->safe_timestamp_limit ? limit / 2 : merge->safe_timestamp_limit;
    struct scan *scan = &writer->scan;
    uint64_t timestamp;
    bool has_more;
    do {
        if (scan->kind < DUMP_ALLOC) {
            batch->count += decode_record(merge, writer, &batch->records[batch->count]);
        } else if (merge->kinds & KIND_BIT(RECORD_HEAP)) {
            struct record *run = current_heap_run(merge, batch);
            decode_heap(merge->dump, writer, merge->heap_next++);
            run->heap.end = merge->heap_next = decode_heap_run(merge, writer, timestamp_limit);
        } else {
            scan_skip_heap_records(scan);
        }
        timestamp = scan->timestamp;
        has_more = scan_next(scan, merge->dump);
    } while (has_more && has_room(merge, batch) && scan_key(scan) <= limit);

    if (timestamp > merge->last_timestamp)
        merge->last_timestamp = timestamp;
    return has_more;
}

static void leave_chunk(struct merge *merge)
{
    struct writer *writer = merge->queue[0].writer;
    merge->bytes_done += writer->chunk++->length;
    writer->context = (struct sample_context){0};
    if (writer->chunk < writer->end)
        writer->scan = scan_begin(merge->dump, writer->chunk);
    else
        merge->queue[0] = merge->queue[--merge->queue_length];
}

void merge_fill(struct merge *merge, struct batch *batch)
{
    batch->count = 0;
    merge->heap_next = batch->heap_records;
    merge->heap_end = batch->heap_records + batch->heap_capacity;
    while (merge->queue_length && has_room(merge, batch)) {
        if (!read_first_writer(merge, batch))
            leave_chunk(merge);
        merge->queue[0].key = scan_key(&merge->queue[0].writer->scan);
        queue_sift(merge, 0);
    }
    batch->last_timestamp = merge->last_timestamp;
    batch->bytes_done = merge->bytes_done;
}
