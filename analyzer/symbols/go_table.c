#include "analyzer/symbols/go_table.h"

#define MAGIC_GO_1_16 0xfffffffaU
#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

enum {
    POINTER_SIZE = 8,
    TEXT_START_OFFSET = 24, /* in the header */
};

/* Some linkers leave a relocated pointer 0 in the file. */
static uint64_t relocated_pointer(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->section_count; i++) {
        struct cursor rest = file->sections[i].stored;
        Elf64_Rela relocation;
        while (file->sections[i].header.sh_type == SHT_RELA &&
               cursor_copy(&rest, &relocation, sizeof(relocation))) {
            if (relocation.r_offset == address)
                return relocation.r_addend;
        }
    }
    return 0;
}

static uint64_t index_word(const struct go_table *table, uint64_t number)
{
    struct cursor word = cursor_from(table->functions, number * table->word_size);
    return cursor_fixed(&word, table->word_size);
}

static uint64_t function_start(const struct go_table *table, uint64_t number)
{
    return table->text_start + index_word(table, 2 * number);
}

static struct go_table read_header(const struct elf_file *file, struct cursor whole,
                                   uint64_t address)
{
    struct cursor header = whole;
    uint64_t magic = cursor_fixed(&header, 4);
    if ((magic != MAGIC_GO_1_16 && magic != MAGIC_GO_1_18 && magic != MAGIC_GO_1_20) ||
        cursor_fixed(&header, 2) != 0)
        return (struct go_table){0};
    struct go_table table = {.word_size = magic == MAGIC_GO_1_16 ? POINTER_SIZE : 4};
    table.instruction_size = cursor_fixed(&header, 1);
    uint64_t pointer_size = cursor_fixed(&header, 1);
    table.function_count = cursor_fixed(&header, POINTER_SIZE);
    cursor_take(&header, POINTER_SIZE); /* the number of files */
    if (magic != MAGIC_GO_1_16)
        table.text_start = cursor_fixed(&header, POINTER_SIZE);
    struct cursor *parts[] = {&table.names, &table.unit_files, &table.file_names, &table.programs,
                              &table.functions};
    for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++)
        *parts[i] = cursor_from(whole, cursor_fixed(&header, POINTER_SIZE));
    if (header.failed || pointer_size != POINTER_SIZE ||
        table.function_count >= cursor_left(&table.functions) / table.word_size / 2)
        return (struct go_table){0};
    if (magic != MAGIC_GO_1_16 && table.text_start == 0)
        table.text_start = relocated_pointer(file, address + TEXT_START_OFFSET);
    bool is_in_code = range_index_find(&file->code, function_start(&table, 0), NULL);
    return is_in_code ? table : (struct go_table){0};
}

struct go_table go_table_of(const struct elf_file *file)
{
    struct go_table table = {0};
    if (!elf_file_find(file, ".go.buildinfo") && !elf_file_find(file, ".note.go.buildid"))
        return table;
    /* In a position-independent binary, the C linker merges the table into the last of these. */
    static const char *const names[] = {".gopclntab", ".data.rel.ro.gopclntab", ".data.rel.ro",
                                        NULL};
    for (const char *const *name = names; *name; name++) {
        const struct elf_section *section = elf_file_find(file, *name);
        for (size_t offset = 0;
             section && table.function_count == 0 && offset < cursor_left(&section->stored);
             offset += POINTER_SIZE)
            table = read_header(file, cursor_from(section->stored, offset),
                                section->header.sh_addr + offset);
    }
    return table;
}

bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function)
{
    /* The index has one more entry, for the end of the last function. */
    uint64_t low = 0, high = table->function_count;
    if (high == 0 || address < function_start(table, 0) || address >= function_start(table, high))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        *(function_start(table, middle) <= address ? &low : &high) = middle;
    }
    function->range =
        (struct address_range){function_start(table, low), function_start(table, high)};
    struct cursor record = cursor_from(table->functions, index_word(table, 2 * low + 1));
    cursor_take(&record, table->word_size); /* its address */
    function->name = cursor_string_at(table->names, cursor_fixed(&record, 4));
    cursor_take(&record, 12); /* arguments, deferred return, stack pointer program */
    function->file_program = cursor_fixed(&record, 4);
    function->line_program = cursor_fixed(&record, 4);
    cursor_take(&record, 4); /* the number of further programs */
    function->first_unit_file = cursor_fixed(&record, 4);
    return !record.failed && function->name[0];
}

/* A program is pairs of a change of the value and the length of code that has it. -1 is no value.
 */
static int32_t program_value(const struct go_table *table, uint32_t program, uint64_t code_offset)
{
    struct cursor rest = cursor_from(table->programs, program);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; program != 0;) {
        uint64_t change = cursor_number(&rest);
        if (rest.failed || (change == 0 && end > 0))
            break;
        value += zigzag_decode(change);
        end += cursor_number(&rest) * table->instruction_size;
        if (code_offset < end)
            return (int32_t)value;
    }
    return -1;
}

const char *go_table_line(const struct go_table *table, const struct go_function *function,
                          uint64_t address, uint32_t *line)
{
    uint64_t offset = address - function->range.start;
    int32_t file = program_value(table, function->file_program, offset);
    int32_t number = program_value(table, function->line_program, offset);
    struct cursor slot =
        cursor_from(table->unit_files, 4 * ((uint64_t)function->first_unit_file + file));
    const char *name = cursor_string_at(table->file_names, cursor_fixed(&slot, 4));
    bool is_known = file >= 0 && number >= 0 && !slot.failed && name[0];
    *line = is_known ? number : 0;
    return is_known ? name : NULL;
}
