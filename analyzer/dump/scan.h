/* Splits one chunk into records. Private to the reader. */
#ifndef PROFINJ_DUMP_SCAN_H
#define PROFINJ_DUMP_SCAN_H

#include "analyzer/dump/dump.h"

/* Timestamps and times in ns stay below this, so that sums of them cannot overflow. */
#define SCAN_TIME_LIMIT (UINT64_C(1) << 61)

/* An iterator over the records of a chunk. */
struct scan {
    struct cursor rest;
    unsigned kind; /* 0 before the first record */
    uint64_t timestamp;
    uint64_t address;     /* of a heap record */
    uint64_t stack_id;    /* of an allocation */
    uint64_t size;        /* of an allocation */
    struct cursor fields; /* of any other record */
};

static inline struct scan scan_begin(const struct dump *dump, const struct dump_chunk_data *chunk)
{
    const uint8_t *start = dump->bytes + chunk->offset;
    return (struct scan){.rest = {start, start + chunk->length, false},
                         .timestamp = chunk->start_timestamp};
}

/* The most that scan_heap_record reads with number_unchecked. */
enum {
    SCAN_MAX_HEAP_RECORD = 1 + 4 * 8
};

/* A LEB128 number, with no bounds check: eight bytes must be left. A longer number fails. */
__attribute__((always_inline)) static inline uint64_t number_unchecked(struct cursor *cursor)
{
    uint64_t value = *cursor->next++;
    if (value < 0x80)
        return value;
    value += ((uint64_t)*cursor->next++ - 1) << 7;
    for (unsigned shift = 14; __builtin_expect(cursor->next[-1] >= 0x80, 0); shift += 7) {
        if (shift == 56) {
            cursor->failed = true;
            break;
        }
        /* Subtracting 1 cancels the previous byte's continuation bit. */
        value += ((uint64_t)*cursor->next++ - 1) << shift;
    }
    return value;
}

/* Reads what follows the first byte, and returns the record's timestamp delta. */
__attribute__((always_inline)) static inline uint64_t
scan_heap_record(struct scan *scan, unsigned head, uint64_t (*number)(struct cursor *cursor))
{
    uint64_t delta = head & DUMP_SHORT_DELTA;
    if (delta == DUMP_SHORT_DELTA)
        delta += number(&scan->rest);
    uint64_t step = number(&scan->rest);
    if (__builtin_expect(step & 1, 0))
        scan->address += zigzag_decode(step >> 1);
    else
        scan->address += zigzag_decode(step >> 1) << 4;
    scan->kind = head & ~(unsigned)DUMP_SHORT_DELTA;
    if (scan->kind < DUMP_FREE) {
        scan->stack_id = number(&scan->rest);
        scan->size = number(&scan->rest);
    }
    return delta;
}

static inline uint64_t scan_long_record(struct scan *scan, unsigned head)
{
    scan->kind = head;
    scan->fields = cursor_take(&scan->rest, cursor_number(&scan->rest));
    uint64_t delta = cursor_number(&scan->fields);
    scan->rest.failed |= head == 0 || scan->fields.failed;
    return delta;
}

/* Moves to the next record. False at the chunk's end, or at damage, which it marks. */
__attribute__((always_inline)) static inline bool scan_next(struct scan *scan, struct dump *dump)
{
    const uint8_t *start = scan->rest.next;
    if (start == scan->rest.end)
        return false;
    unsigned head = *scan->rest.next++;
    uint64_t delta = head >= DUMP_ALLOC ? scan_heap_record(scan, head, cursor_number)
                                        : scan_long_record(scan, head);
    if (__builtin_expect(scan->rest.failed || delta >= SCAN_TIME_LIMIT - scan->timestamp, 0)) {
        dump_mark_damaged(dump, start - dump->bytes, "a record is malformed");
        return false;
    }
    scan->timestamp += delta;
    return true;
}

/* Whether the next record is a heap record that number_unchecked may read. */
static inline bool scan_can_skip(const uint8_t *next, const uint8_t *end)
{
    return end - next >= SCAN_MAX_HEAP_RECORD && *next >= DUMP_ALLOC;
}

/* Skips heap records quickly, without tracking addresses. It may leave some to scan_next. */
static inline void scan_skip_heap_records(struct scan *scan)
{
    const uint8_t *next = scan->rest.next;
    uint64_t timestamp = scan->timestamp;
    while (scan_can_skip(next, scan->rest.end)) {
        struct scan peek = {.rest.next = next + 1};
        peek.timestamp = timestamp + scan_heap_record(&peek, *next, number_unchecked);
        if (peek.rest.failed || peek.timestamp >= SCAN_TIME_LIMIT)
            break;
        next = peek.rest.next;
        timestamp = peek.timestamp;
    }
    scan->rest.next = next;
    scan->timestamp = timestamp;
}

static inline __uint128_t dump_timestamp_to_ns(const struct dump *dump, uint64_t delta)
{
    return ((__uint128_t)delta * dump->ns_per_unit) >> 32;
}

static inline uint64_t dump_time_ns(const struct dump *dump, uint64_t timestamp)
{
    __uint128_t ns = dump_timestamp_to_ns(dump, timestamp);
    return dump->offset_ns + (ns < SCAN_TIME_LIMIT ? (uint64_t)ns : SCAN_TIME_LIMIT);
}

#endif
