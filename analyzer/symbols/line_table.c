#include "analyzer/symbols/line_table.h"

#include <dwarf.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"

struct path_entry {
    const char *name;
    uint64_t directory;
    char *path; /* made when first needed */
};

struct name_list {
    struct path_entry *items;
    size_t count;
    size_t capacity;
};

struct line_table {
    const char *unit_directory;
    struct name_list directories;
    struct name_list files;

    unsigned offset_size;
    unsigned instruction_size;
    int line_base;
    unsigned line_range;
    unsigned opcode_base;
    struct cursor operand_counts;
    struct cursor program; /* what is not yet decoded */

    struct line_row *rows;
    size_t row_count;
    size_t row_capacity;
    struct range_index sequences; /* the value is the number of the first row */
};

static void name_list_add(struct name_list *list, const char *name, uint64_t directory)
{
    *ARRAY_PUSH(list->items, list->count, list->capacity) =
        (struct path_entry){.name = name, .directory = directory};
}

static void read_old_paths(struct line_table *table, struct cursor *header)
{
    name_list_add(&table->directories, "", 0);
    for (const char *name; (name = cursor_string(header))[0];)
        name_list_add(&table->directories, name, 0);
    name_list_add(&table->files, "", 0);
    for (const char *name; (name = cursor_string(header))[0];) {
        name_list_add(&table->files, name, cursor_number(header));
        cursor_number(header); /* time */
        cursor_number(header); /* size */
    }
}

/* Reads one field of a DWARF 5 entry, as a string or as a number. */
static uint64_t read_field(const struct line_table *table, const struct debug_sections *sections,
                           struct cursor *header, uint64_t form, const char **text)
{
    switch (form) {
    case DW_FORM_string:
        *text = cursor_string(header);
        return 0;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        *text = cursor_string_at(sections->of[form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR],
                                 cursor_fixed(header, table->offset_size));
        return 0;
    case DW_FORM_udata:
        return cursor_number(header);
    case DW_FORM_data1:
        return cursor_fixed(header, 1);
    case DW_FORM_data2:
        return cursor_fixed(header, 2);
    case DW_FORM_data4:
        return cursor_fixed(header, 4);
    case DW_FORM_data8:
        return cursor_fixed(header, 8);
    case DW_FORM_data16:
        cursor_take(header, 16);
        return 0;
    case DW_FORM_block:
        cursor_take(header, cursor_number(header));
        return 0;
    default:
        cursor_take(header, UINT64_MAX);
        return 0;
    }
}

static void read_paths(const struct line_table *table, const struct debug_sections *sections,
                       struct cursor *header, struct name_list *list)
{
    uint64_t field_count = cursor_fixed(header, 1);
    const struct cursor format = *header;
    for (uint64_t i = 0; i < 2 * field_count; i++)
        cursor_number(header);
    for (uint64_t left = cursor_number(header); left > 0 && field_count && !header->failed;
         left--) {
        struct cursor fields = format;
        const char *name = "";
        uint64_t directory = 0;
        for (uint64_t i = 0; i < field_count; i++) {
            uint64_t meaning = cursor_number(&fields);
            const char *text = "";
            uint64_t number = read_field(table, sections, header, cursor_number(&fields), &text);
            if (meaning == DW_LNCT_path)
                name = text;
            else if (meaning == DW_LNCT_directory_index)
                directory = number;
        }
        name_list_add(list, name, directory);
    }
}

static bool read_header(struct line_table *table, const struct debug_sections *sections,
                        uint64_t offset)
{
    struct cursor rest = cursor_from(sections->of[DEBUG_LINE], offset);
    uint64_t size = cursor_fixed(&rest, 4);
    table->offset_size = size == UINT32_MAX ? 8 : 4;
    table->program = cursor_take(&rest, size == UINT32_MAX ? cursor_fixed(&rest, 8) : size);
    uint64_t version = cursor_fixed(&table->program, 2);
    if (version >= 5)
        cursor_take(&table->program, 2); /* sizes of an address and a segment */
    struct cursor header =
        cursor_take(&table->program, cursor_fixed(&table->program, table->offset_size));
    table->instruction_size = cursor_fixed(&header, 1);
    cursor_take(&header, version >= 4 ? 2 : 1); /* operations in an instruction, is_stmt */
    table->line_base = (int)(int8_t)cursor_fixed(&header, 1);
    table->line_range = cursor_fixed(&header, 1);
    table->opcode_base = cursor_fixed(&header, 1);
    table->operand_counts = cursor_take(&header, (uint64_t)table->opcode_base - 1);
    if (version >= 5) {
        read_paths(table, sections, &header, &table->directories);
        read_paths(table, sections, &header, &table->files);
    } else {
        read_old_paths(table, &header);
    }
    return !header.failed && version >= 2 && version <= 5 && table->line_range > 0;
}

struct line_table *line_table_of_unit(const struct debug_sections *sections, Dwarf_Die *unit)
{
    struct line_table *table = xcalloc(1, sizeof(*table));
    table->unit_directory = die_string(unit, DW_AT_comp_dir);
    if (read_header(table, sections, die_number(unit, DW_AT_stmt_list, UINT64_MAX)))
        return table;
    line_table_destroy(table);
    return NULL;
}

void line_table_destroy(struct line_table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->files.count; i++)
        free(table->files.items[i].path);
    free(table->files.items);
    free(table->directories.items);
    free(table->rows);
    range_index_deinit(&table->sequences);
    free(table);
}

const char *line_table_file(struct line_table *table, uint64_t number)
{
    if (!table || number >= table->files.count || !table->files.items[number].name[0])
        return NULL;
    struct path_entry *file = &table->files.items[number];
    if (file->path || file->directory >= table->directories.count)
        return file->path;
    /* The first directory is the unit's own, so a relative one must not be joined to itself. */
    const char *first = table->directories.items[0].name;
    const char *base = first[0] ? first : table->unit_directory;
    AUTO_FREE char *directory =
        path_resolve(base, file->directory ? table->directories.items[file->directory].name : "");
    file->path = path_resolve(directory, file->name);
    return file->path;
}

/* The registers of the line program that matter here. */
struct line_state {
    struct line_row row;
    size_t first_row; /* of this sequence */
};

static inline void add_row(struct line_table *table, const struct line_state *state)
{
    if (table->row_count > state->first_row) {
        struct line_row *last = &table->rows[table->row_count - 1];
        if (last->line == state->row.line && last->file == state->row.file)
            return;
        /* Of several rows for one address, the last describes the instruction. */
        table->row_count -= last->address == state->row.address;
    }
    if (table->row_count == table->row_capacity)
        table->rows = array_reserve(table->rows, sizeof(*table->rows), table->row_count + 1,
                                    &table->row_capacity);
    table->rows[table->row_count++] = state->row;
}

/* A sequence's rows follow one that holds, in place of an address, their count. */
static void start_sequence(struct line_table *table, struct line_state *state)
{
    *ARRAY_PUSH(table->rows, table->row_count, table->row_capacity) = (struct line_row){0};
    *state = (struct line_state){.row = {.file = 1, .line = 1}, .first_row = table->row_count};
}

static void end_sequence(struct line_table *table, const struct range_index *code,
                         struct line_state *state)
{
    size_t count = table->row_count - state->first_row;
    uint64_t start = count ? table->rows[state->first_row].address : 0;
    if (start && range_index_find(code, start, NULL)) {
        table->rows[state->first_row - 1].address = count;
        range_index_add(&table->sequences, start, state->row.address, state->first_row);
    } else {
        table->row_count = state->first_row - 1;
    }
    start_sequence(table, state);
}

static void run_standard_opcode(struct line_table *table, struct cursor *program, unsigned opcode,
                                struct line_state *state)
{
    struct line_row *row = &state->row;
    switch (opcode) {
    case DW_LNS_copy:
        add_row(table, state);
        break;
    case DW_LNS_advance_pc:
        row->address += cursor_number(program) * table->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += cursor_signed_number(program);
        break;
    case DW_LNS_set_file:
        row->file = cursor_number(program);
        break;
    case DW_LNS_const_add_pc:
        row->address += (255 - table->opcode_base) / table->line_range * table->instruction_size;
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_fixed(program, 2);
        break;
    default:
        for (unsigned left = table->operand_counts.next[opcode - 1]; left > 0; left--)
            cursor_number(program);
    }
}

static void run_program(struct line_table *table, const struct range_index *code)
{
    struct line_state state;
    start_sequence(table, &state);
    struct cursor program = table->program;
    while (cursor_left(&program) > 0) {
        unsigned opcode = cursor_fixed(&program, 1);
        if (opcode >= table->opcode_base) {
            unsigned step = opcode - table->opcode_base;
            state.row.address += step / table->line_range * table->instruction_size;
            state.row.line += table->line_base + (int)(step % table->line_range);
            add_row(table, &state);
        } else if (opcode > 0) {
            run_standard_opcode(table, &program, opcode, &state);
        } else {
            struct cursor operands = cursor_take(&program, cursor_number(&program));
            uint64_t extended = cursor_fixed(&operands, 1);
            if (extended == DW_LNE_set_address)
                state.row.address = cursor_fixed(&operands, cursor_left(&operands));
            else if (extended == DW_LNE_end_sequence)
                end_sequence(table, code, &state);
        }
    }
    program.failed |= table->row_count > state.first_row;
    table->program = program;
    range_index_sort(&table->sequences);
}

const struct line_row *line_table_find(struct line_table *table, const struct range_index *code,
                                       uint64_t address)
{
    if (!table)
        return NULL;
    if (cursor_left(&table->program) > 0)
        run_program(table, code);
    const struct range_entry *sequence = range_index_find(&table->sequences, address, NULL);
    if (!sequence)
        return NULL;
    const struct line_row *rows = &table->rows[sequence->value];
    size_t low = 1, high = rows[-1].address;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (rows[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return &rows[low - 1];
}

bool line_table_is_damaged(const struct line_table *table)
{
    return !table || table->program.failed;
}
