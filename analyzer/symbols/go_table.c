#include "analyzer/symbols/go_table.h"

#define MAGIC_GO_1_16 0xfffffffaU
#define MAGIC_GO_1_18 0xfffffff0U
#define MAGIC_GO_1_20 0xfffffff1U

enum {
    POINTER_SIZE = 8,
    TEXT_START_OFFSET = 24, /* in the header */
    /* Which of a function's programs gives the inlined call, and which datum is their tree. */
    INLINED_CALL_PROGRAM = 2,
    INLINED_CALLS_DATUM = 3,
    /* The places of `text` and `gofunc` in runtime.moduledata, in pointers. */
    TEXT_START = 22,
    FUNCTION_DATA_GO_1_18 = 38,
    FUNCTION_DATA_GO_1_20 = 40,
};

struct go_function {
    uint32_t name;
    struct address_range range;
    uint32_t file_program;
    uint32_t line_program;
    uint32_t first_unit_file;
    uint32_t start_line;   /* or 0 */
    uint32_t call_program; /* or 0 */
    struct cursor calls;
};

/* Some linkers leave a relocated pointer 0 in the file. Finds one by its place, or by its value. */
static Elf64_Rela find_relocation(const struct elf_file *file, uint64_t wanted, bool is_value)
{
    for (size_t i = 0; i < file->section_count; i++) {
        struct cursor rest = file->sections[i].stored;
        Elf64_Rela relocation;
        while (file->sections[i].header.sh_type == SHT_RELA &&
               cursor_copy(&rest, &relocation, sizeof(relocation))) {
            if ((is_value ? (uint64_t)relocation.r_addend : relocation.r_offset) == wanted)
                return relocation;
        }
    }
    return (Elf64_Rela){0};
}

static uint64_t pointer_at(const struct elf_file *file, uint64_t address)
{
    struct cursor word = elf_file_at(file, address);
    uint64_t value = cursor_fixed(&word, POINTER_SIZE);
    return value ? value : (uint64_t)find_relocation(file, address, false).r_addend;
}

/* The address of runtime.moduledata, which begins with a pointer to the table; or 0. */
static uint64_t find_module_data(const struct elf_file *file, uint64_t table_address)
{
    const struct elf_section *section = elf_file_find(file, ".go.module");
    if (!section)
        section = elf_file_find(file, ".noptrdata");
    for (struct cursor rest = section ? section->stored : (struct cursor){0}; cursor_left(&rest);) {
        uint64_t address = section->header.sh_addr + (rest.next - section->stored.next);
        if (cursor_fixed(&rest, POINTER_SIZE) == table_address)
            return address;
    }
    return find_relocation(file, table_address, true).r_offset;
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
    if (magic != MAGIC_GO_1_16) {
        uint64_t module = find_module_data(file, address);
        table.has_start_lines = magic == MAGIC_GO_1_20;
        uint64_t place = table.has_start_lines ? FUNCTION_DATA_GO_1_20 : FUNCTION_DATA_GO_1_18;
        if (module)
            table.function_data =
                elf_file_at(file, pointer_at(file, module + place * POINTER_SIZE));
        table.text_start = pointer_at(file, address + TEXT_START_OFFSET);
        /* Go 1.26 leaves it out of the header. */
        if (module && table.text_start == 0)
            table.text_start = pointer_at(file, module + (uint64_t)TEXT_START * POINTER_SIZE);
    }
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

void go_table_deinit(struct go_table *table)
{
    id_map_deinit(&table->by_name);
}

/* An item of a list of 32-bit numbers, or `none` beyond its end. */
static uint32_t list_item(struct cursor list, uint64_t number, uint32_t none)
{
    struct cursor item = cursor_from(list, 4 * number);
    uint32_t value = cursor_fixed(&item, 4);
    return item.failed ? none : value;
}

static bool read_function(const struct go_table *table, uint64_t number,
                          struct go_function *function)
{
    *function = (struct go_function){
        .range = {function_start(table, number), function_start(table, number + 1)}};
    struct cursor record = cursor_from(table->functions, index_word(table, 2 * number + 1));
    cursor_take(&record, table->word_size); /* its address */
    function->name = cursor_fixed(&record, 4);
    cursor_take(&record, 12); /* arguments, deferred return, stack pointer program */
    function->file_program = cursor_fixed(&record, 4);
    function->line_program = cursor_fixed(&record, 4);
    uint64_t program_count = cursor_fixed(&record, 4);
    function->first_unit_file = cursor_fixed(&record, 4);
    bool is_valid = !record.failed && *cursor_string_at(table->names, function->name);
    function->start_line = table->has_start_lines ? cursor_fixed(&record, 4) : 0;
    cursor_take(&record, 3); /* its kind and flags */
    uint64_t datum_count = cursor_fixed(&record, 1);
    function->call_program =
        list_item(cursor_take(&record, 4 * program_count), INLINED_CALL_PROGRAM, 0);
    function->calls =
        cursor_from(table->function_data, list_item(cursor_take(&record, 4 * datum_count),
                                                    INLINED_CALLS_DATUM, UINT32_MAX));
    return is_valid;
}

static bool find_function(const struct go_table *table, uint64_t address,
                          struct go_function *function)
{
    /* The index has one more entry, for the end of the last function. */
    uint64_t low = 0, high = table->function_count;
    if (high == 0 || address < function_start(table, 0) || address >= function_start(table, high))
        return false;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        *(function_start(table, middle) <= address ? &low : &high) = middle;
    }
    return read_function(table, low, function);
}

bool go_table_find(const struct go_table *table, uint64_t address, struct address_range *range)
{
    struct go_function function;
    if (!find_function(table, address, &function))
        return false;
    *range = function.range;
    return true;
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

/* Returns the file at an offset in `function` and gives its line, or returns NULL and gives 0. */
static const char *line_at(const struct go_table *table, const struct go_function *function,
                           uint64_t offset, uint32_t *line)
{
    int32_t file = program_value(table, function->file_program, offset);
    int32_t number = program_value(table, function->line_program, offset);
    struct cursor slot =
        cursor_from(table->unit_files, 4 * ((uint64_t)function->first_unit_file + file));
    const char *name = cursor_string_at(table->file_names, cursor_fixed(&slot, 4));
    bool is_known = file >= 0 && number >= 0 && !slot.failed && name[0];
    *line = is_known ? number : 0;
    return is_known ? name : NULL;
}

static void set_start(const struct go_table *table, const struct go_function *function,
                      struct go_frame *frame)
{
    frame->start_file = line_at(table, function, 0, &frame->start_line);
    if (function->start_line)
        frame->start_line = function->start_line;
}

/* Before Go 1.20, only a function that was also compiled on its own tells where it starts. */
static void find_start(struct go_table *table, uint32_t name, struct go_frame *frame)
{
    struct go_function function;
    for (uint64_t number = table->by_name.count ? table->function_count : 0;
         number < table->function_count; number++) {
        read_function(table, number, &function);
        id_map_put(&table->by_name, function.name, 0, number + 1);
    }
    uint32_t id = id_map_find(&table->by_name, name, 0);
    if (id && read_function(table, id - 1, &function))
        set_start(table, &function, frame);
}

/* Fills in the function of an inlined call, and moves `offset` to the call. False if malformed. */
static bool read_call(struct go_table *table, const struct go_function *function, int32_t number,
                      struct go_frame *frame, uint64_t *offset)
{
    /* It has a name and then an offset, after a kind, and before Go 1.20 also a file and a line. */
    unsigned words = table->has_start_lines ? 4 : 5, name_word = table->has_start_lines ? 1 : 3;
    struct cursor call = cursor_from(function->calls, 4 * ((uint64_t)number * words + name_word));
    uint32_t name = cursor_fixed(&call, 4);
    *offset = cursor_fixed(&call, 4);
    frame->name = cursor_string_at(table->names, name);
    frame->start_file = frame->file;
    if (table->has_start_lines)
        frame->start_line = cursor_fixed(&call, 4);
    else
        find_start(table, name, frame);
    bool is_whole_name = *frame->name && (name == 0 || frame->name[-1] == '\0');
    return !call.failed && is_whole_name && *offset < function->range.end - function->range.start &&
           program_value(table, function->call_program, *offset) < number;
}

size_t go_table_frames(struct go_table *table, uint64_t address, struct go_frame *frames,
                       size_t limit)
{
    struct go_function function;
    if (!find_function(table, address, &function))
        return 0;
    size_t count = 0;
    uint64_t offset = address - function.range.start;
    for (int32_t call; (call = program_value(table, function.call_program, offset)) >= 0; count++) {
        frames[count] = (struct go_frame){0};
        frames[count].file = line_at(table, &function, offset, &frames[count].line);
        if (count + 1 == limit || !read_call(table, &function, call, &frames[count], &offset)) {
            count = 0;
            offset = address - function.range.start;
            break;
        }
    }
    struct go_frame *outer = &frames[count];
    *outer = (struct go_frame){.name = cursor_string_at(table->names, function.name)};
    outer->file = line_at(table, &function, offset, &outer->line);
    set_start(table, &function, outer);
    return count + 1;
}
