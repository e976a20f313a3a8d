#include "analyzer/symbols/jit_objects.h"

#include "analyzer/base/alloc.h"
#include "analyzer/base/id_map.h"
#include "analyzer/base/path.h"

struct object {
    uint8_t *image; /* until it is complete, and `files` has it */
    size_t size;
    size_t capacity;
    struct module_files files;
    struct debug_info *debug; /* NULL until needed */
};

struct object_function {
    const char *name;
    uint64_t address;
    uint64_t size;
    size_t object;
};

struct jit_objects {
    struct build build; /* empty, like the next: names come from DWARF alone */
    struct symbol_table no_symbols;
    struct object *objects;
    size_t count;
    size_t capacity;
    struct object_function *functions;
    size_t function_count;
    size_t function_capacity;
    struct range_index ranges; /* the value is an index of `functions` */
};

/* Reads a symbol, and adds the load address of its section to its value. */
static bool read_symbol(const struct elf_file *file, struct cursor table, uint64_t index,
                        Elf64_Sym *symbol)
{
    if (index >= cursor_left(&table) / sizeof(*symbol))
        return false;
    memcpy(symbol, table.next + index * sizeof(*symbol), sizeof(*symbol));
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= file->section_count)
        return false;
    const Elf64_Shdr *section = &file->sections[symbol->st_shndx].header;
    if (section->sh_flags & SHF_ALLOC)
        symbol->st_value += section->sh_addr;
    return true;
}

/* DWARF needs only absolute relocations. No number here means anything else on the other machine.
 */
static size_t relocation_size(uint32_t type)
{
    return type == R_X86_64_64 || type == R_AARCH64_ABS64   ? 8
           : type == R_X86_64_32 || type == R_AARCH64_ABS32 ? 4
                                                            : 0;
}

static void relocate(struct elf_file *file, const struct elf_section *relocations)
{
    if (relocations->header.sh_type != SHT_RELA ||
        relocations->header.sh_info >= file->section_count)
        return;
    const struct elf_section *target = &file->sections[relocations->header.sh_info];
    size_t target_size = starts_with(target->name, ".debug_") ? cursor_left(&target->stored) : 0;
    for (struct cursor rest = relocations->stored; cursor_left(&rest) >= sizeof(Elf64_Rela);) {
        uint64_t offset = cursor_fixed(&rest, 8), info = cursor_fixed(&rest, 8);
        uint64_t value = cursor_fixed(&rest, 8);
        size_t size = relocation_size(ELF64_R_TYPE(info));
        Elf64_Sym symbol;
        if (offset >= target_size || size > target_size - offset ||
            !read_symbol(file, elf_file_linked(file, relocations), ELF64_R_SYM(info), &symbol))
            continue;
        value += symbol.st_value;
        memcpy((uint8_t *)target->stored.next + offset, &value, size);
    }
}

/* A damaged size would hide the functions of other objects. */
static bool is_inside_its_section(const struct elf_file *file, const Elf64_Sym *symbol)
{
    const Elf64_Shdr *section = &file->sections[symbol->st_shndx].header;
    uint64_t offset = symbol->st_value - section->sh_addr;
    return offset < section->sh_size && symbol->st_size <= section->sh_size - offset;
}

static void add_functions(struct jit_objects *objects, size_t index)
{
    const struct elf_file *file = objects->objects[index].files.binary;
    const struct elf_section *table = elf_file_find(file, ".symtab");
    for (size_t i = 0; table && i < cursor_left(&table->stored) / sizeof(Elf64_Sym); i++) {
        Elf64_Sym symbol;
        if (!read_symbol(file, table->stored, i, &symbol) ||
            ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || !is_inside_its_section(file, &symbol) ||
            symbol.st_value + symbol.st_size <= symbol.st_value)
            continue;
        range_index_add(&objects->ranges, symbol.st_value, symbol.st_value + symbol.st_size,
                        objects->function_count);
        *ARRAY_PUSH(objects->functions, objects->function_count, objects->function_capacity) =
            (struct object_function){cursor_string_at(elf_file_linked(file, table), symbol.st_name),
                                     symbol.st_value, symbol.st_size, index};
    }
}

static void open_object(struct jit_objects *objects, size_t index)
{
    struct object *object = &objects->objects[index];
    struct elf_file *file = elf_file_adopt("[jit]", object->image, object->size);
    object->image = NULL;
    object->files.binary = file;
    if (!file)
        return;
    for (size_t i = 0; i < file->section_count; i++)
        relocate(file, &file->sections[i]);
    add_functions(objects, index);
}

struct jit_objects *jit_objects_create(const struct dump *dump,
                                       const struct symbols_options *options)
{
    struct jit_objects *objects = xcalloc(1, sizeof(*objects));
    struct id_map numbers = {0};
    struct record record;
    for (size_t next = 0; dump_next_definition(dump, DUMP_JIT_OBJECT, &next, &record);) {
        const struct jit_object_record *part = &record.jit_object;
        uint32_t number = id_map_intern(&numbers, part->id, 0);
        if (number > objects->count)
            *ARRAY_PUSH(objects->objects, objects->count, objects->capacity) =
                (struct object){.files = {.build = &objects->build, .options = options}};
        struct object *object = &objects->objects[number - 1];
        if (part->offset != object->size || part->bytes.length == 0 ||
            (object->size && !object->image))
            continue;
        object->image =
            array_reserve(object->image, 1, object->size + part->bytes.length, &object->capacity);
        memcpy(object->image + object->size, part->bytes.data, part->bytes.length);
        object->size += part->bytes.length;
        if (object->size == part->size)
            open_object(objects, number - 1);
    }
    id_map_deinit(&numbers);
    range_index_sort(&objects->ranges);
    return objects;
}

void jit_objects_destroy(struct jit_objects *objects)
{
    if (!objects)
        return;
    for (size_t i = 0; i < objects->count; i++) {
        debug_info_destroy(objects->objects[i].debug);
        elf_file_destroy(objects->objects[i].files.binary);
        free(objects->objects[i].image);
    }
    range_index_deinit(&objects->ranges);
    free(objects->functions);
    free(objects->objects);
    free(objects);
}

void jit_objects_list(const struct jit_objects *objects, struct jit_table *table)
{
    for (size_t i = 0; objects && i < objects->function_count; i++) {
        const struct object_function *function = &objects->functions[i];
        *ARRAY_PUSH(table->versions, table->count, table->capacity) = (struct jit_version){
            .label = xstrdup(function->name), .address = function->address, .size = function->size};
    }
}

size_t jit_objects_find(struct jit_objects *objects, const struct jit_version *version,
                        uint64_t address, struct source_frame frames[MAX_DIE_DEPTH])
{
    for (const struct range_entry *entry = NULL;
         objects && (entry = range_index_find(&objects->ranges, address, entry));) {
        const struct object_function *function = &objects->functions[entry->value];
        struct object *object = &objects->objects[function->object];
        if (function->address != version->address || strcmp(function->name, version->label) != 0 ||
            !module_files_dwarf(&object->files))
            continue;
        if (!object->debug)
            object->debug = debug_info_create(&object->files, &objects->no_symbols);
        return debug_info_find(object->debug, address, frames);
    }
    return 0;
}
