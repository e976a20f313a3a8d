/* The one bounds-checked way to read a dump's bytes. A failed read gives 0 and sets `failed`. */
#ifndef PROFINJ_BASE_CURSOR_H
#define PROFINJ_BASE_CURSOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
    const uint8_t *next;
    const uint8_t *end;
    bool failed;
};

static inline size_t cursor_left(const struct cursor *cursor)
{
    return (size_t)(cursor->end - cursor->next);
}

/* An unsigned LEB128 number that must be there. */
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
    cursor->failed = true;
    return 0;
}

/* A record's next field. One that an older writer left out reads as 0. */
static inline uint64_t cursor_field(struct cursor *cursor)
{
    return cursor_left(cursor) ? cursor_number(cursor) : 0;
}

/* The next `length` bytes, as a cursor of their own. */
static inline struct cursor cursor_take(struct cursor *cursor, uint64_t length)
{
    if (length > cursor_left(cursor)) {
        cursor->failed = true;
        length = 0;
    }
    struct cursor part = {cursor->next, cursor->next + length, false};
    cursor->next += length;
    return part;
}

/* A text field: cursor_left() bytes at `next`, with no zero at the end. */
static inline struct cursor cursor_text(struct cursor *cursor)
{
    return cursor_take(cursor, cursor_field(cursor));
}

static inline uint64_t zigzag_decode(uint64_t value)
{
    return (value >> 1) ^ -(value & 1);
}

#endif
