/* Names for data: variables by their address, and types by their size. */
#include <dwarf.h>

#include "analyzer/symbols/demangle.h"
#include "analyzer/symbols/internal.h"
#include "analyzer/symbols/system_code.h"

static const char *find_variable(const struct elf_file *file, const char *table, uint64_t address,
                                 struct address_range *range)
{
    const struct elf_section *section = file ? elf_file_find(file, table) : NULL;
    if (!section)
        return NULL;
    Elf64_Sym entry;
    for (struct cursor rest = section->stored; cursor_copy(&rest, &entry, sizeof(entry));) {
        if (ELF64_ST_TYPE(entry.st_info) == STT_OBJECT && entry.st_shndx != SHN_UNDEF &&
            address - entry.st_value < entry.st_size) {
            *range = (struct address_range){entry.st_value, entry.st_value + entry.st_size};
            return cursor_string_at(elf_file_linked(file, section), entry.st_name);
        }
    }
    return NULL;
}

const char *symbols_variable(struct symbols *symbols, const struct module *module, uint64_t address,
                             struct address_range *range)
{
    const struct image *image = symbols_image(symbols, module);
    if (!image)
        return NULL;
    const char *symbol = find_variable(image->files.debug, ".symtab", address, range);
    if (!symbol)
        symbol = find_variable(image->files.binary, ".symtab", address, range);
    if (!symbol)
        symbol = find_variable(image->files.binary, ".dynsym", address, range);
    AUTO_FREE char *name = symbol && symbol[0] ? demangle(symbol) : NULL;
    return registry_text(&symbols->registry, name);
}

struct type_search {
    uint64_t size;
    struct line_table *lines;
    const char *name;
    bool is_ambiguous;
};

static bool is_record(int tag)
{
    return tag == DW_TAG_structure_type || tag == DW_TAG_class_type;
}

static void consider_type(struct type_search *search, Dwarf_Die *die)
{
    /* A structure with no name goes by that of its typedef. */
    Dwarf_Die type = *die;
    if (dwarf_tag(die) == DW_TAG_typedef &&
        (!die_reference(die, DW_AT_type, &type) || die_name(&type)))
        return;
    if (!is_record(dwarf_tag(&type)) || die_number(&type, DW_AT_byte_size, 0) != search->size)
        return;
    const char *name = die_name(die);
    const char *file = line_table_file(search->lines, die_number(die, DW_AT_decl_file, UINT64_MAX));
    if (!name || !file || file[strlen(file) - 1] == '>' || is_system_source(file))
        return;
    search->is_ambiguous |= search->name && strcmp(search->name, name) != 0;
    search->name = name;
}

static void search_types(struct type_search *search, Dwarf_Die *container, unsigned depth)
{
    Dwarf_Die die;
    int result = depth < MAX_DIE_DEPTH ? dwarf_child(container, &die) : -1;
    for (; result == 0; result = dwarf_siblingof(&die, &die)) {
        consider_type(search, &die);
        if (tag_holds_functions(dwarf_tag(&die)))
            search_types(search, &die, depth + 1);
    }
}

const char *symbols_struct_of_size(struct symbols *symbols, const struct module *module,
                                   uint64_t code_address, uint64_t size)
{
    const struct image *image = symbols_image(symbols, module);
    struct type_search search = {.size = size};
    Dwarf_Die unit;
    if (size > 0 && image && image->debug &&
        debug_info_unit(image->debug, code_address, &unit, &search.lines))
        search_types(&search, &unit, 0);
    return search.is_ambiguous ? NULL : search.name;
}
