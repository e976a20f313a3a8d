#include "tests/fuzz/synthetic_dump.h"

#include <elf.h>
#include <string.h>

#include "analyzer/base/alloc.h"

enum {
    MAX_RECORD = 2048
};

void synthetic_init(struct synthetic *dump, uint32_t pid)
{
    *dump = (struct synthetic){
        .header = {.magic = DUMP_MAGIC,
                   .version = DUMP_VERSION,
                   .header_size = DUMP_PAGE,
                   .machine = EM_X86_64,
                   .pid = pid,
                   .rank = -1,
                   .host = "synthetic",
                   .start_realtime_ns = UINT64_C(1000000000000000000) + pid,
                   .ns_per_unit = UINT64_C(1) << 32,
                   .modes = DUMP_MODE_CPU | DUMP_MODE_HEAP | DUMP_MODE_FAULTS,
                   .hz = 250,
                   .depth = 1024,
                   .end = DUMP_END_EXIT},
        .size = DUMP_PAGE,
        .chunk_size = DUMP_PAGE,
    };
    dump->bytes = array_reserve(NULL, 1, dump->size, &dump->capacity);
}

void synthetic_deinit(struct synthetic *dump)
{
    free(dump->bytes);
}

void synthetic_finish(struct synthetic *dump)
{
    dump->header.size = dump->size;
    memcpy(dump->bytes, &dump->header, sizeof(dump->header));
}

void synthetic_begin_writer(struct synthetic *dump, uint64_t thread)
{
    dump->writer++;
    dump->thread = thread;
    dump->chunk = 0;
}

static struct dump_chunk *current_chunk(const struct synthetic *dump)
{
    return (struct dump_chunk *)(dump->bytes + dump->chunk);
}

static void make_room(struct synthetic *dump, size_t size)
{
    const struct dump_chunk *chunk = current_chunk(dump);
    if (dump->chunk && sizeof(*chunk) + chunk->used + size <= chunk->size)
        return;
    dump->chunk = dump->size;
    dump->size += dump->chunk_size;
    dump->bytes = array_reserve(dump->bytes, 1, dump->size, &dump->capacity);
    *current_chunk(dump) = (struct dump_chunk){.magic = DUMP_CHUNK_MAGIC,
                                               .size = dump->chunk_size,
                                               .writer = dump->writer,
                                               .start_timestamp = dump->now};
    dump->last_timestamp = dump->now;
    dump->last_address = 0;
    SYNTHETIC_RECORD(dump, DUMP_CONTEXT, NULL, dump->thread);
}

static void append(struct synthetic *dump, const uint8_t *bytes, size_t size)
{
    struct dump_chunk *chunk = current_chunk(dump);
    memcpy((uint8_t *)(chunk + 1) + chunk->used, bytes, size);
    chunk->used += size;
    dump->last_timestamp = dump->now;
}

void synthetic_raw(struct synthetic *dump, const uint8_t *bytes, size_t size)
{
    make_room(dump, size);
    current_chunk(dump)->flags = DUMP_CHUNK_DEFINITIONS;
    append(dump, bytes, size);
}

static uint8_t *put_number(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = number | 0x80;
    *out++ = number;
    return out;
}

void synthetic_record(struct synthetic *dump, enum dump_kind kind, const uint64_t *fields,
                      size_t count, const char *text)
{
    size_t length = text ? strnlen(text, MAX_RECORD / 2) : 0;
    make_room(dump, 10 * (count + 3) + length);
    uint8_t head[11] = {kind}, rest[MAX_RECORD];
    uint8_t *end = put_number(rest, dump->now - dump->last_timestamp);
    for (size_t i = 0; i < count; i++)
        end = put_number(end, fields[i]);
    if (text)
        end = mempcpy(put_number(end, length), text, length);
    append(dump, head, put_number(head + 1, end - rest) - head);
    append(dump, rest, end - rest);
    if (kind < DUMP_FIRST_EVENT)
        current_chunk(dump)->flags = DUMP_CHUNK_DEFINITIONS;
}

static uint64_t zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

void synthetic_heap(struct synthetic *dump, enum dump_kind kind, uint64_t address, uint64_t stack,
                    uint64_t size)
{
    uint8_t bytes[41], *end = bytes;
    make_room(dump, sizeof(bytes));
    uint64_t delta = dump->now - dump->last_timestamp;
    int64_t step = (int64_t)(address - dump->last_address);
    *end++ = kind | (delta < DUMP_SHORT_DELTA ? delta : DUMP_SHORT_DELTA);
    if (delta >= DUMP_SHORT_DELTA)
        end = put_number(end, delta - DUMP_SHORT_DELTA);
    end = put_number(end, step % 16 ? zigzag(step) * 2 + 1 : zigzag(step / 16) * 2);
    if (kind < DUMP_FREE)
        end = put_number(put_number(end, stack), size);
    append(dump, bytes, end - bytes);
    dump->last_address = address;
}

uint64_t synthetic_random(uint64_t *state)
{
    uint64_t value = *state += 0x9e3779b97f4a7c15;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
    value = (value ^ value >> 27) * 0x94d049bb133111eb;
    return value ^ value >> 31;
}
