/* Copies chunks and tables out of a file that may be changing. */
#include "analyzer/dump/ring.h"

#include "analyzer/base/alloc.h"
#include "analyzer/dump/checkpoint.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/scan.h"

/* A long wait is written in parts, so one that began in the window ends within this after it. */
#define WAIT_MARGIN_NS UINT64_C(4000000000)

uint8_t *byte_list_extend(struct byte_list *list, size_t count)
{
    list->items = array_reserve(list->items, 1, list->count + count + 1, &list->capacity);
    list->count += count;
    return list->items + list->count - count;
}

/* The pages of one table, read twice. A cell is whole if both readings agree. */
struct table_copy {
    struct byte_list first;
    struct byte_list second;
    struct id_map pages; /* from a page's number to 1 + its place in the readings */
};

static void read_table(struct dump_source source, const struct chunk_index *index, uint32_t flag,
                       struct table_copy *table)
{
    for (int pass = 0; pass < 2; pass++) {
        struct byte_list *reading = pass ? &table->second : &table->first;
        for (size_t number = 0; number < index->count; number++) {
            const struct indexed_chunk *at = index->chunks[number];
            if (!(at->header.flags & flag))
                continue;
            size_t pages = (at->header.used + DUMP_CELL_OFFSET) / DUMP_PAGE;
            for (size_t i = 0; !pass && i < pages; i++)
                id_map_put(&table->pages, at->header.writer + i, 0,
                           reading->count / DUMP_PAGE + i + 1);
            source_read(source, at->offset, byte_list_extend(reading, pages * DUMP_PAGE),
                        pages * DUMP_PAGE);
        }
    }
}

static void table_copy_deinit(struct table_copy *table)
{
    free(table->first.items);
    free(table->second.items);
    id_map_deinit(&table->pages);
}

/* `page` is a place in the readings. */
static bool read_cell(const struct table_copy *table, size_t page, size_t place, void *cell,
                      size_t size)
{
    size_t offset = DUMP_CELL_OFFSET + place * size;
    if (page >= table->first.count / DUMP_PAGE || offset + size > DUMP_PAGE)
        return false;
    offset += page * DUMP_PAGE;
    memcpy(cell, table->first.items + offset, size);
    return memcmp(cell, table->second.items + offset, size) == 0;
}

static void add_frames(struct ring_copy *copy, const struct table_copy *table)
{
    struct dump *dump = copy->dump;
    struct dump_frame_cell cell;
    for (size_t page = 0; page < table->first.count / DUMP_PAGE; page++) {
        for (size_t place = 0; place < DUMP_PAGE / sizeof(cell); place++) {
            if (read_cell(table, page, place, &cell, sizeof(cell)) && cell.id)
                *ARRAY_PUSH(dump->frames, dump->frame_count, copy->frame_capacity) =
                    (struct retired_frame_record){cell.id, cell.parent_id, cell.address,
                                                  cell.timestamp};
        }
    }
}

/* `budget` is the bytes that all records together may have, which bounds a malformed table's. */
static bool follow_cells(const struct table_copy *table, struct dump_record_cell cell,
                         struct byte_list *bytes, size_t *budget)
{
    size_t length = cell.length;
    if (length > *budget)
        return false;
    *budget -= length;
    for (bytes->count = 0;;) {
        memcpy(byte_list_extend(bytes, sizeof(cell.bytes)), cell.bytes, sizeof(cell.bytes));
        if (bytes->count >= length)
            break;
        size_t page = id_map_find(&table->pages, cell.next >> DUMP_CELL_PAGE_SHIFT, 0) - (size_t)1;
        if (!read_cell(table, page, cell.next % (1 << DUMP_CELL_PAGE_SHIFT), &cell, sizeof(cell)))
            return false;
    }
    bytes->count = length;
    return true;
}

static void add_records(struct ring_copy *copy, const struct table_copy *table)
{
    struct dump_record_cell cell;
    struct byte_list bytes = {0};
    size_t budget = table->first.count;
    for (size_t page = 0; page < table->first.count / DUMP_PAGE; page++) {
        for (size_t place = 0; place < DUMP_PAGE / sizeof(cell); place++) {
            if (read_cell(table, page, place, &cell, sizeof(cell)) && cell.length &&
                follow_cells(table, cell, &bytes, &budget))
                restated_add(copy, cursor_over(bytes.items, bytes.count));
        }
    }
    free(bytes.items);
}

static void copy_tables(struct dump_source source, const struct chunk_index *index,
                        struct ring_copy *copy)
{
    struct table_copy records = {0}, frames = {0};
    read_table(source, index, DUMP_CHUNK_KEPT, &records);
    read_table(source, index, DUMP_CHUNK_FRAMES, &frames);
    add_records(copy, &records);
    add_frames(copy, &frames);
    table_copy_deinit(&records);
    table_copy_deinit(&frames);
}

/* A chunk that was taken again meanwhile is left out. The horizon has then passed it. */
static void copy_chunk(struct dump_source source, const struct indexed_chunk *found,
                       struct ring_copy *copy)
{
    const struct dump_chunk *header = &found->header;
    struct dump_chunk_data data = {copy->bytes.count, header->start_timestamp, header->used,
                                   header->writer, header->flags};
    struct dump_chunk after;
    if (source_read(source, found->offset + sizeof(after),
                    byte_list_extend(&copy->bytes, data.length), data.length) &&
        source_read(source, found->offset, &after, sizeof(after)) && after.magic == header->magic &&
        after.turn == header->turn)
        *ARRAY_PUSH(copy->dump->chunks, copy->dump->chunk_count, copy->chunk_capacity) = data;
}

/* A ring's later chunks matter only for the records that were retired into them. */
static void copy_ring_chunks(struct dump_source source, const struct chunk_index *index,
                             uint64_t last_timestamp, struct ring_copy *copy)
{
    for (size_t i = 0; i < index->count; i++) {
        const struct dump_chunk *header = &index->chunks[i]->header;
        bool is_late =
            header->start_timestamp > last_timestamp && !(header->flags & DUMP_CHUNK_DEFINITIONS);
        if (!(header->flags & (DUMP_CHUNK_FRAMES | DUMP_CHUNK_KEPT)) && header->used && !is_late)
            copy_chunk(source, index->chunks[i], copy);
    }
}

static uint64_t timestamp_at(const struct dump *dump, uint64_t time_ns)
{
    uint64_t ns = time_ns > dump->offset_ns ? time_ns - dump->offset_ns : 0;
    __uint128_t timestamp = ((__uint128_t)ns << 32) / (dump->ns_per_unit | 1);
    return timestamp < SCAN_TIME_LIMIT ? (uint64_t)timestamp : SCAN_TIME_LIMIT;
}

/*
 * A record that leaves a table goes to the ring first. So the tables are copied before the ring,
 * for what leaves them meanwhile, and after it, for what enters them.
 */
static void copy_ring(struct dump_source source, struct chunk_index *index, uint64_t last_timestamp,
                      struct ring_copy *copy)
{
    if (source.dump->header.end == DUMP_END_NONE) {
        chunk_index_update(index, source, copy->cut);
        copy_tables(source, index, copy);
    }
    chunk_index_update(index, source, copy->cut);
    copy_ring_chunks(source, index, last_timestamp, copy);
    copy_tables(source, index, copy);
    struct dump_ring_header after = source_ring_header(source);
    uint64_t horizon = after.horizon;
    if (horizon > copy->cut && horizon < SCAN_TIME_LIMIT)
        copy->cut = horizon;
}

/* Of the later chunks it takes each writer's last, which tells when the process ended. */
static void copy_plain_chunks(struct dump_source source, const struct chunk_index *index,
                              uint64_t last_timestamp, struct ring_copy *copy)
{
    for (size_t i = 0; i < index->count; i++) {
        const struct indexed_chunk *chunk = index->chunks[i];
        if (chunk->passed < chunk->header.used &&
            (chunk->header.start_timestamp <= last_timestamp || !chunk->end_timestamp))
            copy_chunk(source, chunk, copy);
    }
}

void dump_copy_window(struct dump *dump, int fd, struct dump_window window)
{
    struct dump_source source = {dump, fd};
    uint64_t first = timestamp_at(dump, window.from_ns), last = SCAN_TIME_LIMIT;
    if (window.to_ns && window.to_ns < SCAN_TIME_LIMIT)
        last = timestamp_at(dump, window.to_ns + WAIT_MARGIN_NS);
    struct ring_copy copy = {dump, .cut = first > DUMP_SHORT_LIFE ? first - DUMP_SHORT_LIFE : 0};
    struct chunk_index own_index = {0};
    struct chunk_index *index =
        window.checkpoint ? checkpoint_index(window.checkpoint, copy.cut) : &own_index;
    bool is_ring = dump->header.version == DUMP_RING_VERSION;
    if (is_ring) {
        copy_ring(source, index, last, &copy);
    } else {
        chunk_index_update(index, source, 0);
        checkpoint_advance(window.checkpoint, source);
        checkpoint_restate(window.checkpoint, &copy);
        copy_plain_chunks(source, index, last, &copy);
    }
    chunk_index_deinit(&own_index);

    dump->begin_ns = dump_time_ns(dump, copy.cut);
    if (copy.cut)
        dump->header.flags |= DUMP_WINDOWED;
    restate_chunks(&copy, is_ring ? last : SCAN_TIME_LIMIT);
    dump->bytes = dump->copied_bytes = copy.bytes.items;
    dump->size = copy.bytes.count;
    if (!is_ring)
        checkpoint_add_frames(window.checkpoint, &copy);
    free(copy.records);
    free(copy.fields.items);
}
