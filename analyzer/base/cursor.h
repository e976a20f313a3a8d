/*
 * The bounds-checked reader for all untrusted bytes: dumps, ELF, DWARF and JIT maps. A read past
 * the end gives zero, empties the cursor and sets `failed`, so a parser may check once at the end.
 */
#ifndef PROFINJ_BASE_CURSOR_H
#define PROFINJ_BASE_CURSOR_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct cursor {
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *data, size_t size)
{
    return (struct cursor){data, data ? (const uint8_t *)data + size : NULL, false};
}

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->next);
}

/* Splits off the next `size` bytes. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t size)
{
    if (size > cursor_left(cursor) || !cursor->next)
        return *cursor = (struct cursor){.failed = true};
    cursor->next += size;
    return (struct cursor){cursor->next - size, cursor->next, false};
}

/* What follows the first `offset` bytes. */
static inline struct cursor cursor_from(struct cursor cursor, uint64_t offset)
{
    cursor_take(&cursor, offset);
    return cursor;
}

/* Reads a whole structure, or returns false. */
static inline bool cursor_copy(struct cursor *cursor, void *target, size_t size)
{
    const uint8_t *start = cursor_take(cursor, size).next;
    if (start)
        memcpy(target, start, size);
    return start != NULL;
}

/* A little-endian number of up to 8 bytes. */
static inline uint64_t cursor_fixed(struct cursor *cursor, size_t size)
{
    uint64_t value = 0;
    if (size <= sizeof(value))
        cursor_copy(cursor, &value, size);
    return value;
}

/* An unsigned LEB128 number. */
static inline uint64_t cursor_number(struct cursor *cursor)
{
    if (__builtin_expect(cursor->next < cursor->end && *cursor->next < 0x80, 1))
        return *cursor->next++;
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->next < cursor->end; shift += 7) {
        uint8_t byte = *cursor->next++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    *cursor = (struct cursor){.failed = true};
    return 0;
}

/* A signed LEB128 number, in two's complement. */
static inline uint64_t cursor_signed_number(struct cursor *cursor)
{
    size_t left = cursor_left(cursor);
    uint64_t value = cursor_number(cursor);
    size_t bits = 7 * (left - cursor_left(cursor));
    return value && bits < 64 && value >> (bits - 1) ? value | UINT64_MAX << bits : value;
}

/* A string that ends with a zero byte; "" if there is none. */
static inline const char *cursor_string(struct cursor *cursor)
{
    size_t length = cursor->next ? strnlen((const char *)cursor->next, cursor_left(cursor)) : 0;
    const uint8_t *start = cursor_take(cursor, length + 1).next;
    return start ? (const char *)start : "";
}

static inline const char *cursor_string_at(struct cursor cursor, uint64_t offset)
{
    cursor_take(&cursor, offset);
    return cursor_string(&cursor);
}

/* 0, 1, 2, 3... stand for 0, -1, 1, -2... */
static inline uint64_t zigzag_decode(uint64_t value)
{
    return (value >> 1) ^ -(value & 1);
}

#endif
