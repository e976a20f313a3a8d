/*
 * The libFuzzer target; scripts/fuzz runs it. An input that starts with the magic is a whole file.
 * Any other is one byte of settings and then bare records, which get a sound header and chunks, so
 * that mutations are not spent on padding.
 */
#include <stdbool.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/synthetic_dump.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const char next_writer[] = "\0\0\0W";

static void exercise(const uint8_t *bytes, size_t size)
{
    exercise_reader(bytes, size);
    if (!getenv("FUZZ_READER_ONLY"))
        exercise_profile(bytes, size);
}

static void wrap_records(struct synthetic *dump, const uint8_t *bytes, size_t size)
{
    const size_t mark_size = sizeof(next_writer) - 1;
    for (const uint8_t *end = bytes + size; bytes < end && dump->writer < 8;) {
        const uint8_t *mark = memmem(bytes, end - bytes, next_writer, mark_size);
        size_t length = (mark ? mark : end) - bytes;
        dump->chunk_size = (length + 64) / DUMP_PAGE * DUMP_PAGE + DUMP_PAGE;
        synthetic_begin_writer(dump, 1);
        synthetic_raw(dump, bytes, length);
        bytes = mark ? mark + mark_size : end;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    if (size < sizeof(DUMP_MAGIC) || memcmp(bytes, DUMP_MAGIC, sizeof(DUMP_MAGIC)) == 0) {
        exercise(bytes, size);
        return 0;
    }
    struct synthetic dump;
    synthetic_init(&dump, 0);
    dump.header.modes |= bytes[0] & 1 ? DUMP_MODE_WALL : 0;
    dump.header.end = bytes[0] & 2 ? DUMP_END_NONE : DUMP_END_EXIT;
    dump.header.heap_period = dump.header.heap_always = bytes[0] & 4 ? 4096 : 0;
    dump.header.flags = bytes[0] >> 4;
    wrap_records(&dump, bytes + 1, size - 1);
    synthetic_finish(&dump);
    /* A copy of the exact size, so that the sanitizer sees a read past the end. */
    AUTO_FREE uint8_t *copy = memcpy(xmalloc(dump.size), dump.bytes, dump.size);
    exercise(copy, dump.size);
    synthetic_deinit(&dump);
    return 0;
}
