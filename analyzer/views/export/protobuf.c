#include "analyzer/views/export/protobuf.h"

#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "analyzer/base/alloc.h"

enum {
    WIRE_VARINT = 0,
    WIRE_LENGTH = 2,
    MAX_VARINT_SIZE = 10,

    GZIP_WINDOW_BITS = MAX_WBITS + 16, /* the 16 asks for a gzip header */
    GZIP_MEMORY_LEVEL = 8,
    GZIP_PIECE = 1 << 14,
};

void protobuf_deinit(struct protobuf *message)
{
    free(message->bytes);
}

static size_t encode_varint(uint64_t number, uint8_t bytes[MAX_VARINT_SIZE])
{
    size_t size = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[size++] = (uint8_t)(number | 0x80);
    bytes[size++] = (uint8_t)number;
    return size;
}

static void insert(struct protobuf *message, size_t offset, const void *bytes, size_t size)
{
    message->bytes = array_reserve(message->bytes, 1, message->size + size, &message->capacity);
    memmove(message->bytes + offset + size, message->bytes + offset, message->size - offset);
    memcpy(message->bytes + offset, bytes, size);
    message->size += size;
}

void protobuf_varint(struct protobuf *message, uint64_t number)
{
    if (message->size + MAX_VARINT_SIZE > message->capacity)
        message->bytes =
            array_reserve(message->bytes, 1, message->size + MAX_VARINT_SIZE, &message->capacity);
    message->size += encode_varint(number, message->bytes + message->size);
}

void protobuf_number(struct protobuf *message, unsigned field, uint64_t number)
{
    protobuf_varint(message, field << 3 | WIRE_VARINT);
    protobuf_varint(message, number);
}

size_t protobuf_begin(struct protobuf *message, unsigned field)
{
    protobuf_varint(message, field << 3 | WIRE_LENGTH);
    return message->size;
}

void protobuf_end(struct protobuf *message, size_t begun)
{
    uint8_t length[MAX_VARINT_SIZE];
    insert(message, begun, length, encode_varint(message->size - begun, length));
}

void protobuf_text(struct protobuf *message, unsigned field, const char *text)
{
    size_t begun = protobuf_begin(message, field);
    insert(message, begun, text, strlen(text));
    protobuf_end(message, begun);
}

void protobuf_write_gzip(const struct protobuf *message, FILE *out)
{
    z_stream stream = {.next_in = message->bytes};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        alloc_fail();
    for (int status = Z_OK; status == Z_OK;) {
        uint8_t piece[GZIP_PIECE];
        size_t left = message->size - stream.total_in;
        stream.avail_in = MIN(left, GZIP_PIECE);
        stream.next_out = piece;
        stream.avail_out = sizeof(piece);
        status = deflate(&stream, left > GZIP_PIECE ? Z_NO_FLUSH : Z_FINISH);
        fwrite(piece, 1, sizeof(piece) - stream.avail_out, out);
    }
    deflateEnd(&stream);
}
