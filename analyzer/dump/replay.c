#include "analyzer/dump/replay.h"

#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/scan.h"

/* Small enough for the first-level cache. */
enum {
    BATCH = 128
};

/* One writer's chunks, standing on the next record to give. */
struct writer {
    struct scan scan;
    struct origin context;
    const struct dump_span *span;
    const struct dump_span *end;
};

struct turn {
    uint64_t key;
    struct writer *writer;
};

struct replay {
    struct dump *dump;
    uint64_t kinds;
    uint64_t last_tick;
    uint64_t plain_ticks; /* below this, a tick and its time are within the limits */
    size_t bytes_done;
    struct writer *writers;
    struct turn *queue; /* a binary heap, least key first */
    size_t queue_length;
    struct record batch[BATCH];
};

/* Orders by time. At a tie, what takes an address comes after what gives one up. */
static inline uint64_t scan_key(const struct scan *scan)
{
    return scan->tick * 2 + (scan->kind == DUMP_ALLOC || scan->kind == DUMP_REALLOC ||
                             scan->kind == DUMP_MAP || scan->kind == DUMP_REMAP);
}

static void queue_sift(struct replay *replay, size_t at)
{
    struct turn *queue = replay->queue, moved = queue[at];
    for (size_t child; (child = 2 * at + 1) < replay->queue_length; at = child) {
        child += child + 1 < replay->queue_length && queue[child + 1].key < queue[child].key;
        if (moved.key <= queue[child].key)
            break;
        queue[at] = queue[child];
    }
    queue[at] = moved;
}

struct replay *replay_create(struct dump *dump, uint64_t kinds, enum replay_order order)
{
    struct replay *replay = xcalloc(1, sizeof(*replay));
    replay->dump = dump;
    replay->kinds = kinds;
    replay->plain_ticks = SCAN_TIME_LIMIT / ((dump->ns_per_tick >> 32) + 1);
    size_t count = 0, capacity = 0;
    for (size_t i = 0; i < dump->span_count; i++) {
        const struct dump_span *span = &dump->spans[i];
        if (i == 0 || (order == REPLAY_BY_TIME && span[-1].writer != span->writer))
            *ARRAY_PUSH(replay->writers, count, capacity) =
                (struct writer){.scan = scan_begin(dump, span), .span = span};
        replay->writers[count - 1].end = span + 1;
    }
    replay->queue = xcalloc(count, sizeof(*replay->queue));
    replay->queue_length = count;
    for (size_t i = 0; i < count; i++)
        replay->queue[i] = (struct turn){scan_key(&replay->writers[i].scan), &replay->writers[i]};
    for (size_t i = count / 2; i-- > 0;)
        queue_sift(replay, i);
    return replay;
}

void replay_destroy(struct replay *replay)
{
    free(replay->writers);
    free(replay->queue);
    free(replay);
}

static void read_context(const struct dump *dump, struct cursor fields, struct origin *context)
{
    context->thread = dump_thread(dump, cursor_field(&fields));
    context->region = cursor_field(&fields);
}

/* Takes in any record but a heap record. Returns whether it is one to give. */
static bool decode_long(struct replay *replay, struct writer *writer, struct record *record)
{
    struct dump *dump = replay->dump;
    unsigned kind = writer->scan.kind;
    struct cursor fields = writer->scan.fields;
    if (kind == 0) {
        dump_pass_chunk(dump, writer->span);
        return false;
    }
    if (kind == DUMP_CONTEXT)
        read_context(dump, fields, &writer->context);
    if (kind >= 64 || !(replay->kinds & KIND_BIT(kind) & ~SHORT_KINDS))
        return false;
    record->kind = kind;
    record->origin = writer->context;
    record->address = record->amount = 0;
    record->fields = fields;
    record->origin.time_ns = dump_time_ns(dump, writer->scan.tick);
    return dump_read_fields(dump, record);
}

static inline void decode_heap(struct dump *dump, const struct writer *writer,
                               struct record *record)
{
    const struct scan *scan = &writer->scan;
    record->kind = scan->kind;
    record->origin = writer->context;
    record->origin.time_ns = dump_time_ns(dump, scan->tick);
    record->address = scan->address;
    if (scan->kind < DUMP_FREE) {
        record->origin.stack = dump_record_stack(dump, scan->stack_id, scan->rest.next);
        record->amount = scan->size;
    }
}

/*
 * The fast path, for the millions of heap records of exact mode: takes those that follow the one
 * at hand. It leaves to scan_next whatever is unusual, near the chunk's end, or not before `limit`.
 */
__attribute__((noinline)) static struct record *take_heap_records(const struct replay *replay,
                                                                  struct writer *writer,
                                                                  uint64_t limit,
                                                                  struct record *out)
{
    struct scan *scan = &writer->scan;
    const struct dump *dump = replay->dump;
    const struct record *full = replay->batch + BATCH;
    const uint8_t *next = scan->rest.next, *last = scan->rest.end - SCAN_MAX_HEAP_RECORD;
    uint64_t tick = scan->tick, address = scan->address;
    bool is_wanted = replay->kinds & SHORT_KINDS;
    while (next <= last && *next >= DUMP_ALLOC && out < full) {
        struct scan peek = {.rest.next = next + 1, .address = address};
        peek.tick = tick + scan_heap_record(&peek, *next, number_within_bounds);
        if (peek.rest.failed || peek.tick >= limit)
            break;
        out->origin.stack = 0;
        if (peek.kind < DUMP_FREE) {
            if (peek.stack_id >= dump->low_stack_limit || !dump->low_stack_ids[peek.stack_id])
                break;
            out->origin.stack = dump->low_stack_ids[peek.stack_id];
            out->amount = peek.size;
        }
        next = peek.rest.next;
        tick = peek.tick;
        address = peek.address;
        if (!is_wanted)
            continue;
        out->kind = peek.kind;
        out->address = address;
        out->origin.time_ns = dump->offset_ns + (uint64_t)dump_ticks_in_ns(dump, tick);
        out->origin.thread = writer->context.thread;
        out->origin.region = writer->context.region;
        out++->origin.flags = 0;
    }
    scan->rest.next = next;
    scan->tick = tick;
    scan->address = address;
    return out;
}

/* Gives the first writer's records for as long as they are the earliest. Returns the new end. */
static struct record *take_turn(struct replay *replay, struct record *out)
{
    struct dump *dump = replay->dump;
    struct writer *writer = replay->queue[0].writer;
    uint64_t limit = UINT64_MAX;
    for (size_t i = 1; i < 3 && i < replay->queue_length; i++)
        limit = replay->queue[i].key < limit ? replay->queue[i].key : limit;

    uint64_t tick_limit = limit / 2 < replay->plain_ticks ? limit / 2 : replay->plain_ticks;
    struct scan *scan = &writer->scan;
    uint64_t tick;
    bool has_more;
    do {
        if (scan->kind < DUMP_ALLOC) {
            out += decode_long(replay, writer, out);
        } else {
            if (replay->kinds & SHORT_KINDS)
                decode_heap(dump, writer, out++);
            out = take_heap_records(replay, writer, tick_limit, out);
        }
        tick = scan->tick;
        has_more = scan_next(scan, dump);
    } while (has_more && out < replay->batch + BATCH && scan_key(scan) <= limit);

    if (tick > replay->last_tick)
        replay->last_tick = tick;
    if (!has_more) {
        replay->bytes_done += writer->span++->length;
        writer->context = (struct origin){0};
        if (writer->span < writer->end)
            writer->scan = scan_begin(dump, writer->span);
        else
            replay->queue[0] = replay->queue[--replay->queue_length];
    }
    replay->queue[0].key = scan_key(&replay->queue[0].writer->scan);
    queue_sift(replay, 0);
    return out;
}

size_t replay_next(struct replay *replay, const struct record **records)
{
    struct record *out = replay->batch;
    while (replay->queue_length && out < replay->batch + BATCH)
        out = take_turn(replay, out);
    *records = replay->batch;
    return out - replay->batch;
}

uint64_t replay_time_ns(const struct replay *replay)
{
    return dump_time_ns(replay->dump, replay->last_tick);
}

size_t replay_bytes_done(const struct replay *replay)
{
    return replay->bytes_done;
}

uint64_t dump_last_time_ns(struct dump *dump)
{
    uint64_t last_tick = 0;
    for (size_t i = 0; i < dump->span_count; i++) {
        const struct dump_span *span = &dump->spans[i];
        if (i + 1 < dump->span_count && span[1].writer == span->writer)
            continue;
        dump_pass_chunk(dump, span);
        struct scan scan = scan_begin(dump, span);
        while (scan_next(&scan, dump))
            continue;
        if (scan.tick > last_tick)
            last_tick = scan.tick;
    }
    return dump_time_ns(dump, last_tick);
}
