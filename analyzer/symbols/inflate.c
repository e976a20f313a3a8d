#include "analyzer/symbols/inflate.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>

#include "analyzer/base/alloc.h"

enum {
    MAX_RATIO = 4096
};

/* A size that is absurd or too large for memory is a fault of the file, not a reason to exit. */
static uint8_t *allocate_output(struct bytes packed, size_t size)
{
    return size > 0 && size / MAX_RATIO <= packed.size ? malloc(size) : NULL;
}

static uint8_t *output_if(bool is_good, uint8_t *output)
{
    if (is_good)
        return output;
    free(output);
    return NULL;
}

uint8_t *inflate_zlib(struct bytes packed, size_t size)
{
    uint8_t *output = allocate_output(packed, size);
    struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
    if (!state)
        alloc_fail();
    bool is_good = output && libdeflate_zlib_decompress(state, packed.data, packed.size, output,
                                                        size, NULL) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(state);
    return output_if(is_good, output);
}

uint8_t *inflate_zstd(struct bytes packed, size_t size)
{
    uint8_t *output = allocate_output(packed, size);
    return output_if(output && ZSTD_decompress(output, size, packed.data, packed.size) == size,
                     output);
}

uint8_t *inflate_xz(struct bytes packed, size_t *size)
{
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, 1 << 30, 0);
    stream.next_in = packed.data;
    stream.avail_in = packed.size;
    uint8_t *output = NULL;
    size_t capacity = 0;
    while (result == LZMA_OK && stream.total_out / MAX_RATIO <= packed.size) {
        output = array_reserve(output, 1, stream.total_out + (1 << 16), &capacity);
        stream.next_out = output + stream.total_out;
        stream.avail_out = capacity - stream.total_out;
        result = lzma_code(&stream, LZMA_FINISH);
    }
    *size = stream.total_out;
    lzma_end(&stream);
    return output_if(result == LZMA_STREAM_END, output);
}
