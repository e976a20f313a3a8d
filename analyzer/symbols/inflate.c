#include "analyzer/symbols/inflate.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include "analyzer/base/alloc.h"

enum {
    MAX_RATIO = 4096
};

bool inflate_is_plausible(struct cursor packed, size_t size)
{
    return size / MAX_RATIO <= cursor_left(&packed);
}

bool inflate_zlib(struct cursor packed, uint8_t *output, size_t size)
{
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    if (!state)
        alloc_fail();
    bool is_good = libdeflate_zlib_decompress(state, packed.next, cursor_left(&packed), output,
                                              size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return is_good;
}

bool inflate_zstd(struct cursor packed, uint8_t *output, size_t size)
{
    return ZSTD_decompress(output, size, packed.next, cursor_left(&packed)) == size;
}

uint8_t *inflate_xz(struct cursor packed, size_t *size)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, 1 << 30, 0);
    stream.next_in = packed.next;
    stream.avail_in = cursor_left(&packed);
    uint8_t *output = NULL;
    size_t capacity = 0;
    while (result == LZMA_OK && inflate_is_plausible(packed, stream.total_out)) {
        output = array_reserve(output, 1, stream.total_out + (1 << 16), &capacity);
        stream.next_out = output + stream.total_out;
        stream.avail_out = capacity - stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    *size = stream.total_out;
    lzma_end(&stream);
    if (result == LZMA_STREAM_END)
        return output;
    free(output);
    return NULL;
}
