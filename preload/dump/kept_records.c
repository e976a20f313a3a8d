#include "preload/dump/kept_records.h"

#include <string.h>

#include "preload/dump/cells.h"
#include "preload/dump/kept_frames.h"
#include "preload/sys/work_stack.h"

enum {
    CELL_BYTES = sizeof((struct dump_record_cell){0}.bytes),
    SHARE_OF_DUMP = 2,
    /* Each chunk of the table is a mapping, of which a process may have 65,530. */
    MAX_TABLE_BYTES = 32 << 20,
    /* So that a DUMP_RETIRED fits in any chunk. */
    MAX_RETIRED_BYTES = DUMP_PAGE - 256,
};

static struct cell_table table = {sizeof(struct dump_record_cell), .chunk_flag = DUMP_CHUNK_KEPT};

uint64_t kept_records_capacity(void)
{
    return MIN(ring_capacity() / SHARE_OF_DUMP, MAX_TABLE_BYTES);
}

bool kept_records_start(void)
{
    return cells_start(&table, kept_records_capacity());
}

static struct dump_record_cell *cell_at(uint32_t index)
{
    return cells_at(&table, index);
}

/* A record that is being written into cells. */
struct chain {
    uint32_t first;
    uint32_t length;
    struct dump_record_cell *last;
    bool has_failed;
};

static bool extend(struct chain *chain)
{
    uint32_t index = chain->has_failed ? 0 : cells_take(&table);
    chain->has_failed = !index;
    if (!index)
        return false;
    *(chain->last ? &chain->last->next : &chain->first) = index;
    chain->last = cell_at(index);
    chain->last->next = 0;
    return true;
}

static void put_bytes(struct chain *chain, const uint8_t *bytes, size_t count)
{
    for (size_t i = 0; i < count && (chain->length % CELL_BYTES || extend(chain)); i++)
        chain->last->bytes[chain->length++ % CELL_BYTES] = bytes[i];
}

static void put_number(struct chain *chain, uint64_t number)
{
    uint8_t bytes[NUMBER_MAX_BYTES];
    put_bytes(chain, bytes, encode_number(bytes, number) - bytes);
}

static void put_fields(struct chain *chain, enum dump_kind kind, const char *field)
{
    for (const uint8_t *size = writer_field_sizes(kind); *size; field += *size++) {
        const struct dump_bytes *bytes = (const struct dump_bytes *)field;
        if (*size == sizeof(uint64_t)) {
            put_number(chain, *(const uint64_t *)field);
            continue;
        }
        size_t length = bytes->data ? MIN(bytes->length, DUMP_MAX_TEXT) : 0;
        put_number(chain, length);
        put_bytes(chain, bytes->data, length);
    }
}

static void give_back(uint32_t index)
{
    while (index) {
        uint32_t next = cell_at(index)->next;
        cells_give_back(&table, index);
        index = next;
    }
}

struct kept_record kept_record_add(struct record_origin origin, enum dump_kind kind,
                                   const void *fields, uint32_t stack)
{
    struct chain chain = {0};
    put_number(&chain, origin.timestamp);
    put_number(&chain, (uint32_t)origin.context);
    put_number(&chain, origin.context >> WRITER_REGION_SHIFT);
    put_number(&chain, kind);
    put_fields(&chain, kind, fields);
    if (chain.has_failed) {
        give_back(chain.first);
        dump_count_loss(DUMP_LOSS_KEPT);
        return (struct kept_record){0};
    }
    /* Release: a reader that sees the length must see the bytes. */
    atomic_store_explicit(&cell_at(chain.first)->length, chain.length, memory_order_release);
    return (struct kept_record){chain.first, kept_frames_hold(stack) ? stack : 0};
}

size_t kept_record_read(struct kept_record record, uint8_t *bytes, size_t size)
{
    size_t length = cell_at(record.cell)->length;
    if (length > size)
        return 0;
    uint32_t index = record.cell;
    for (size_t done = 0; index && done < length; done += CELL_BYTES) {
        memcpy(bytes + done, cell_at(index)->bytes, MIN(length - done, CELL_BYTES));
        index = cell_at(index)->next;
    }
    return length;
}

uint64_t kept_record_size(struct kept_record record)
{
    return (cell_at(record.cell)->length + CELL_BYTES - 1) / CELL_BYTES * table.cell_size;
}

void kept_record_drop(struct kept_record record)
{
    if (!record.cell)
        return;
    /* Release: a reader that misses the record here must find its retired copy. */
    atomic_store_explicit(&cell_at(record.cell)->length, 0, memory_order_release);
    give_back(record.cell);
    kept_frames_release(record.stack);
}

struct retirement {
    struct writer *writer;
    struct kept_record record;
};

static void write_retired(const struct retirement *retirement, uint8_t *bytes, size_t size)
{
    size_t length = kept_record_read(retirement->record, bytes, size);
    if (length)
        writer_append(retirement->writer, DUMP_RETIRED, &(struct retired_record){{bytes, length}});
}

static void write_long_retired(void *retirement)
{
    uint8_t bytes[MAX_RETIRED_BYTES];
    write_retired(retirement, bytes, sizeof(bytes));
}

/* A reader copies the table before the ring, so it finds the record in one of them. */
void kept_record_retire(struct writer *writer, struct kept_record record)
{
    uint8_t bytes[2 * CELL_BYTES];
    struct retirement retirement = {writer, record};
    if (!record.cell)
        return;
    if (cell_at(record.cell)->length <= sizeof(bytes))
        write_retired(&retirement, bytes, sizeof(bytes));
    else
        work_stack_run(work_stack_current, write_long_retired, &retirement);
    kept_record_drop(record);
}

void kept_records_give_scratch(void)
{
    cells_give_scratch(&table);
}
