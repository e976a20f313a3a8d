/* Copies chunks and tables out of a file that may be changing. */
#include "analyzer/dump/ring.h"

#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/reader.h"
#include "analyzer/dump/scan.h"

enum {
    TABLE_FLAGS = DUMP_CHUNK_FRAMES | DUMP_CHUNK_KEPT,
    /* Turns wrap around. One that is less than this ahead of the header's is newer. */
    MAX_NEWER_TURNS = 1 << 24,
};

/* A long wait is written in parts, so one that began in the window ends within this after it. */
#define WAIT_MARGIN_NS UINT64_C(4000000000)

struct source {
    struct dump *dump;
    int fd;
};

struct found_chunk {
    struct dump_chunk header;
    uint64_t offset;
};

struct found_chunks {
    struct found_chunk *items; /* by writer, then by time */
    size_t count;
    size_t capacity;
};

uint8_t *byte_list_extend(struct byte_list *list, size_t count)
{
    list->items = array_reserve(list->items, 1, list->count + count + 1, &list->capacity);
    list->count += count;
    return list->items + list->count - count;
}

static bool read_at(struct source source, uint64_t offset, void *out, size_t size)
{
    if (source.fd >= 0)
        return pread(source.fd, out, size, (off_t)offset) == (ssize_t)size;
    struct cursor rest = cursor_from(cursor_over(source.dump->bytes, source.dump->size), offset);
    return cursor_copy(&rest, out, size);
}

static struct dump_ring_header read_ring_header(struct source source)
{
    struct dump_ring_header header = {0};
    read_at(source, DUMP_RING_HEADER_OFFSET, &header, sizeof(header));
    return header;
}

static int compare_found(const void *left, const void *right)
{
    const struct dump_chunk *a = left, *b = right;
    if (a->writer != b->writer)
        return COMPARE(a->writer, b->writer);
    return a->start_timestamp != b->start_timestamp
               ? COMPARE(a->start_timestamp, b->start_timestamp)
               : COMPARE(a->turn, b->turn);
}

/* Leaves out the chunks that are begun meanwhile: finding only some of them would leave gaps. */
static void find_chunks(struct source source, struct found_chunks *found)
{
    struct dump *dump = source.dump;
    struct dump_ring_header before = read_ring_header(source);
    uint64_t size = 0;
    read_at(source, offsetof(struct dump_header, size), &size, sizeof(size));
    if (size > dump->file_size)
        dump_mark_damaged(dump, dump->file_size, "the file is cut short");
    found->count = 0;
    struct found_chunk chunk = {.offset = dump->header.header_size};
    while (chunk.offset < size &&
           read_at(source, chunk.offset, &chunk.header, sizeof(chunk.header))) {
        const struct dump_chunk *header = &chunk.header;
        bool has_size = header->size >= DUMP_PAGE && header->size <= DUMP_MAX_CHUNK &&
                        header->size % DUMP_PAGE == 0;
        if (dump_chunk_is_valid(header)) {
            if (header->turn - before.turn - 1 >= MAX_NEWER_TURNS)
                *ARRAY_PUSH(found->items, found->count, found->capacity) = chunk;
        } else if (header->magic && dump->header.end == DUMP_END_EXIT) {
            dump_mark_damaged(dump, chunk.offset, "a chunk's header is malformed");
        }
        chunk.offset += has_size ? header->size : DUMP_PAGE;
    }
    if (found->count)
        qsort(found->items, found->count, sizeof(*found->items), compare_found);
}

/* The pages of one table, read twice. A cell is whole if both readings agree. */
struct table_copy {
    struct byte_list first;
    struct byte_list second;
    struct id_map pages; /* from a page's number to 1 + its place in the readings */
};

static void read_table(struct source source, const struct found_chunks *found, uint32_t flag,
                       struct table_copy *table)
{
    for (int pass = 0; pass < 2; pass++) {
        struct byte_list *reading = pass ? &table->second : &table->first;
        for (const struct found_chunk *at = found->items; at < found->items + found->count; at++) {
            if (!(at->header.flags & flag))
                continue;
            size_t pages = (at->header.used + DUMP_CELL_OFFSET) / DUMP_PAGE;
            for (size_t i = 0; !pass && i < pages; i++)
                id_map_put(&table->pages, at->header.writer + i, 0,
                           reading->count / DUMP_PAGE + i + 1);
            read_at(source, at->offset, byte_list_extend(reading, pages * DUMP_PAGE),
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

static void copy_tables(struct source source, const struct found_chunks *found,
                        struct ring_copy *copy)
{
    struct table_copy records = {0}, frames = {0};
    read_table(source, found, DUMP_CHUNK_KEPT, &records);
    read_table(source, found, DUMP_CHUNK_FRAMES, &frames);
    add_records(copy, &records);
    add_frames(copy, &frames);
    table_copy_deinit(&records);
    table_copy_deinit(&frames);
}

/* A chunk that was taken again meanwhile is left out. The horizon has then passed it. */
static void copy_chunk(struct source source, const struct found_chunk *found,
                       struct ring_copy *copy)
{
    const struct dump_chunk *header = &found->header;
    struct dump_chunk_data data = {copy->bytes.count, header->start_timestamp, header->used,
                                   header->writer, header->flags};
    struct dump_chunk after;
    if (read_at(source, found->offset + sizeof(after), byte_list_extend(&copy->bytes, data.length),
                data.length) &&
        read_at(source, found->offset, &after, sizeof(after)) && after.magic == header->magic &&
        after.turn == header->turn)
        *ARRAY_PUSH(copy->dump->chunks, copy->dump->chunk_count, copy->chunk_capacity) = data;
}

/* Later chunks matter only for the records that were retired into them. */
static void copy_chunks(struct source source, const struct found_chunks *found,
                        uint64_t last_timestamp, struct ring_copy *copy)
{
    for (size_t i = 0; i < found->count; i++) {
        const struct dump_chunk *header = &found->items[i].header;
        const struct dump_chunk *next = i + 1 < found->count ? &found->items[i + 1].header : NULL;
        if (header->flags & TABLE_FLAGS || !header->used)
            continue;
        /* Tables have page numbers in place of writers, and no time. */
        bool is_early = next && next->writer == header->writer && next->start_timestamp &&
                        next->start_timestamp < copy->cut;
        bool is_late =
            header->start_timestamp > last_timestamp && !(header->flags & DUMP_CHUNK_DEFINITIONS);
        if (!is_early && !is_late)
            copy_chunk(source, &found->items[i], copy);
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
void dump_copy_ring(struct dump *dump, int fd, struct dump_window window)
{
    struct source source = {dump, fd};
    struct found_chunks found = {0};
    uint64_t first = timestamp_at(dump, window.from_ns), last = SCAN_TIME_LIMIT;
    if (window.to_ns && window.to_ns < SCAN_TIME_LIMIT)
        last = timestamp_at(dump, window.to_ns + WAIT_MARGIN_NS);
    struct ring_copy copy = {dump, .cut = first > DUMP_SHORT_LIFE ? first - DUMP_SHORT_LIFE : 0};
    if (dump->header.end == DUMP_END_NONE) {
        find_chunks(source, &found);
        copy_tables(source, &found, &copy);
    }
    find_chunks(source, &found);
    copy_chunks(source, &found, last, &copy);
    copy_tables(source, &found, &copy);
    free(found.items);

    struct dump_ring_header after = read_ring_header(source);
    uint64_t horizon = after.horizon;
    if (horizon > copy.cut && horizon < SCAN_TIME_LIMIT)
        copy.cut = horizon;
    dump->begin_ns = dump_time_ns(dump, copy.cut);
    if (copy.cut)
        dump->header.flags |= DUMP_WINDOWED;
    restate_chunks(&copy, last);
    dump->bytes = dump->copied_bytes = copy.bytes.items;
    dump->size = copy.bytes.count;
    free(copy.records);
    free(copy.fields.items);
}
