/*
 * A view of untrusted bytes that is consumed from the front. A read past the end gives zero,
 * empties the view and sets `failed`, so a parser may check once after several reads.
 */
#ifndef PROFINJ_SYMBOLS_BYTES_H
#define PROFINJ_SYMBOLS_BYTES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t size;
    bool failed;
};

/* Splits off the next `size` bytes. */
static inline struct bytes bytes_take(struct bytes *bytes, uint64_t size)
{
    if (size > bytes->size || !bytes->data) {
        *bytes = (struct bytes){.failed = true};
        return *bytes;
    }
    struct bytes taken = {.data = bytes->data, .size = size};
    bytes->data += size;
    bytes->size -= size;
    return taken;
}

/* What follows the first `offset` bytes. */
static inline struct bytes bytes_from(struct bytes bytes, uint64_t offset)
{
    bytes_take(&bytes, offset);
    return bytes;
}

/* Reads a whole structure, or returns false. */
static inline bool bytes_copy(struct bytes *bytes, void *target, size_t size)
{
    struct bytes taken = bytes_take(bytes, size);
    if (taken.data)
        memcpy(target, taken.data, size);
    return taken.data != NULL;
}

/* A little-endian number of up to 8 bytes. */
static inline uint64_t bytes_fixed(struct bytes *bytes, size_t size)
{
    uint64_t value = 0;
    if (size <= sizeof(value))
        bytes_copy(bytes, &value, size);
    return value;
}

static inline uint64_t bytes_leb128(struct bytes *bytes, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = bytes_fixed(bytes, 1);
        value |= (byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        bool is_negative = is_signed && (byte & 0x40) && shift < 57;
        return is_negative ? value | (UINT64_MAX << (shift + 7)) : value;
    }
    *bytes = (struct bytes){.failed = true};
    return 0;
}

static inline uint64_t bytes_uleb(struct bytes *bytes)
{
    return bytes_leb128(bytes, false);
}

/* A string that ends with a zero byte; "" if there is none. */
static inline const char *bytes_string(struct bytes *bytes)
{
    size_t length = bytes->data ? strnlen((const char *)bytes->data, bytes->size) : 0;
    struct bytes taken = bytes_take(bytes, length + 1);
    return taken.data ? (const char *)taken.data : "";
}

static inline const char *bytes_string_at(struct bytes bytes, uint64_t offset)
{
    bytes_take(&bytes, offset);
    return bytes_string(&bytes);
}

#endif
