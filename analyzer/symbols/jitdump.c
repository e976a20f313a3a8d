/* The format is that of tools/perf/Documentation/jitdump-specification.txt in Linux. */
#include "analyzer/base/alloc.h"
#include "analyzer/base/id_map.h"
#include "analyzer/symbols/jit_table.h"

enum {
    MAGIC = 0x4a695444,
    HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    RECORD_ALIGNMENT = 8,
    ENTRY_HEADER_SIZE = 16,
    FLAG_PROCESSOR_CLOCK = 1,
    /* V8 and LLVM add this to the address of each line, for the ELF file that perf makes. */
    PERF_TEXT_OFFSET = 0x40,
};

enum record_kind {
    RECORD_LOAD,
    RECORD_MOVE,
    RECORD_LINES,
};

struct reader {
    struct jit_table *table;
    bool has_times;
    struct id_map by_index; /* from a runtime's number for some code to its last version */
    /* The lines of the code that will be loaded next. */
    uint64_t lines_address;
    size_t first_line;
};

static int compare_lines(const void *left, const void *right)
{
    const struct jit_line *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* With `name_size` 0, a file name ends at its first zero byte. Returns whether all made sense. */
static bool read_entries(struct reader *reader, struct cursor entries, uint64_t count,
                         size_t name_size)
{
    struct jit_table *table = reader->table;
    table->line_count = reader->first_line;
    const char *file = "";
    for (; count > 0; count--) {
        struct jit_line line = {.offset = cursor_fixed(&entries, 8) - reader->lines_address};
        line.line = cursor_fixed(&entries, 4);
        line.column = cursor_fixed(&entries, 4);
        struct cursor field = name_size ? cursor_take(&entries, name_size) : entries;
        const char *name = cursor_string(name_size ? &field : &entries);
        if (entries.failed || field.failed || line.offset > INT32_MAX) {
            table->line_count = reader->first_line;
            return false;
        }
        line.file = file = strcmp(name, "\xff") == 0 ? file : name;
        *ARRAY_PUSH(table->lines, table->line_count, table->line_capacity) = line;
    }
    return true;
}

/* Node 20 writes freed memory, with zero bytes in it, for names that are all of one length. */
static bool read_even_entries(struct reader *reader, struct cursor entries, uint64_t count)
{
    for (size_t size = cursor_left(&entries) / count;
         size > ENTRY_HEADER_SIZE && cursor_left(&entries) - size * count < RECORD_ALIGNMENT;
         size--) {
        if (read_entries(reader, entries, count, size - ENTRY_HEADER_SIZE))
            return true;
    }
    return false;
}

static void read_lines(struct reader *reader, struct cursor *record)
{
    reader->lines_address = cursor_fixed(record, 8);
    uint64_t count = cursor_fixed(record, 8);
    record->failed |=
        !read_entries(reader, *record, count, 0) && !read_even_entries(reader, *record, count);
    if (record->failed || count == 0)
        return;
    struct jit_line *lines = &reader->table->lines[reader->first_line];
    qsort(lines, count, sizeof(*lines), compare_lines);
    uint64_t shift = lines[0].offset >= PERF_TEXT_OFFSET ? PERF_TEXT_OFFSET : 0;
    for (size_t i = 0; i < count; i++)
        lines[i].offset -= shift;
}

static void add_version(struct reader *reader, struct jit_version version, const char *label,
                        uint64_t index)
{
    struct jit_table *table = reader->table;
    version.label = xstrdup(label);
    version.has_time = reader->has_times;
    *ARRAY_PUSH(table->versions, table->count, table->capacity) = version;
    id_map_put(&reader->by_index, index, 0, table->count);
}

static void read_load(struct reader *reader, struct cursor *record, uint64_t time_ns)
{
    struct jit_version version = {.time_ns = time_ns, .first_line = reader->first_line};
    cursor_take(record, 4); /* process */
    version.tid = cursor_fixed(record, 4);
    cursor_take(record, 8); /* virtual address */
    version.address = cursor_fixed(record, 8);
    version.size = cursor_fixed(record, 8);
    uint64_t index = cursor_fixed(record, 8);
    const char *label = cursor_string(record);
    record->failed |= version.address + version.size < version.address;
    if (record->failed)
        return;
    if (version.address == reader->lines_address) {
        version.line_count = reader->table->line_count - reader->first_line;
        reader->first_line = reader->table->line_count;
    }
    add_version(reader, version, label, index);
}

static void read_move(struct reader *reader, struct cursor *record, uint64_t time_ns)
{
    cursor_take(record, 24); /* process, thread, virtual address, old address */
    uint64_t address = cursor_fixed(record, 8);
    cursor_take(record, 8); /* size */
    uint64_t index = cursor_fixed(record, 8);
    uint32_t number = id_map_find(&reader->by_index, index, 0);
    if (record->failed || number == 0)
        return;
    struct jit_version version = reader->table->versions[number - 1];
    version.address = address;
    version.time_ns = time_ns;
    version.is_moved = true;
    add_version(reader, version, version.label, index);
}

static bool read_record(struct reader *reader, struct cursor *rest)
{
    uint64_t kind = cursor_fixed(rest, 4);
    uint64_t size = cursor_fixed(rest, 4);
    uint64_t time_ns = cursor_fixed(rest, 8);
    struct cursor record = cursor_take(rest, size - RECORD_HEADER_SIZE);
    if (kind == RECORD_LOAD)
        read_load(reader, &record, time_ns);
    else if (kind == RECORD_MOVE)
        read_move(reader, &record, time_ns);
    else if (kind == RECORD_LINES)
        read_lines(reader, &record);
    return !record.failed;
}

size_t jitdump_read(struct cursor dump, struct jit_table *table)
{
    struct cursor header = dump;
    uint64_t magic = cursor_fixed(&header, 4);
    cursor_take(&header, 4); /* version */
    uint64_t header_size = cursor_fixed(&header, 4);
    cursor_take(&header, 20); /* machine, padding, process, time */
    uint64_t flags = cursor_fixed(&header, 8);
    if (header.failed || magic != MAGIC || header_size < HEADER_SIZE ||
        header_size > cursor_left(&dump))
        return 0;
    struct reader reader = {.table = table,
                            .has_times = !(flags & FLAG_PROCESSOR_CLOCK),
                            .first_line = table->line_count};
    size_t damage = SIZE_MAX;
    for (struct cursor rest = cursor_from(dump, header_size); cursor_left(&rest) > 0;) {
        size_t offset = cursor_left(&dump) - cursor_left(&rest);
        if (!read_record(&reader, &rest) && damage == SIZE_MAX)
            damage = offset;
    }
    id_map_deinit(&reader.by_index);
    return damage;
}
