/* Writes a dump record by record, for the fuzz target, the property tests and the benchmark. */
#ifndef PROFINJ_TESTS_SYNTHETIC_DUMP_H
#define PROFINJ_TESTS_SYNTHETIC_DUMP_H

#include <stddef.h>

#include "preload/common/format.h"

/* A tick is a nanosecond. Start with synthetic_init. */
struct synthetic {
    struct dump_header header;
    uint8_t *bytes;
    size_t size;
    size_t capacity;

    uint64_t now;      /* the time of the next record; only a new writer may go back */
    size_t chunk_size; /* of the chunks to come */

    size_t chunk; /* the offset of the current one, or 0 */
    uint32_t writer;
    uint64_t thread;
    uint64_t last_timestamp;
    uint64_t last_address;
};

void synthetic_init(struct synthetic *dump, uint32_t pid);
void synthetic_deinit(struct synthetic *dump);

/* Completes `bytes` with the header. */
void synthetic_finish(struct synthetic *dump);

/* The records that follow are in the chunks of a new writer, and belong to this thread. */
void synthetic_begin_writer(struct synthetic *dump, uint64_t thread);

/* A record of numbers, and then a text unless that is NULL. */
void synthetic_record(struct synthetic *dump, enum dump_kind kind, const uint64_t *fields,
                      size_t count, const char *text);

#define SYNTHETIC_RECORD(dump, kind, text, ...)                   \
    synthetic_record(dump, kind, (const uint64_t[]){__VA_ARGS__}, \
                     sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t), text)

/* `stack` and `size` are ignored for a free. */
void synthetic_heap(struct synthetic *dump, enum dump_kind kind, uint64_t address, uint64_t stack,
                    uint64_t size);

/* Bytes that stand where records would. They must fit in a chunk. */
void synthetic_raw(struct synthetic *dump, const uint8_t *bytes, size_t size);

/* The next of a sequence of well-mixed numbers (SplitMix64). */
uint64_t synthetic_random(uint64_t *state);

#endif
