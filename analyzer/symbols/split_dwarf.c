#include "analyzer/symbols/split_dwarf.h"

#include <dwarf.h>

#include "analyzer/base/alloc.h"
#include "analyzer/symbols/search_paths.h"
#include "analyzer/symbols/store.h"

uint64_t split_unit_id(Dwarf_Die *unit)
{
    uint64_t id = 0;
    uint8_t type = 0;
    dwarf_cu_info(unit->cu, NULL, &type, NULL, NULL, &id, NULL, NULL);
    bool is_split = type == DW_UT_skeleton || type == DW_UT_split_compile;
    return is_split ? id : die_number(unit, DW_AT_GNU_dwo_id, 0);
}

static const char *split_name(Dwarf_Die *skeleton)
{
    const char *name = die_string(skeleton, DW_AT_dwo_name);
    if (!name)
        name = die_string(skeleton, DW_AT_GNU_dwo_name);
    return name ? name : "";
}

char *split_unit_path(Dwarf_Die *skeleton)
{
    return path_resolve(die_string(skeleton, DW_AT_comp_dir), split_name(skeleton));
}

static bool open_view(struct split_unit *unit, const struct dwarf_image *image, size_t header,
                      const struct debug_sections *sections, Dwarf_Die *skeleton,
                      const struct range_context *context)
{
    if (dwarf_view_init(&unit->view, image, header, sections)) {
        for (Dwarf_CU *cu = NULL;
             dwarf_get_units(unit->view.dwarf, cu, &cu, NULL, NULL, &unit->die, NULL) == 0;) {
            if (unit->die.cu && split_unit_id(&unit->die) == split_unit_id(skeleton)) {
                unit->context = range_context_split(context, skeleton, sections);
                return true;
            }
        }
    }
    if (unit->view.error)
        unit->error = unit->view.error;
    dwarf_view_deinit(&unit->view);
    return false;
}

static uint64_t table_cell(struct cursor table, uint64_t number, size_t size)
{
    struct cursor cell = cursor_from(table, number * size);
    return cursor_fixed(&cell, size);
}

/* The section that a column of the package's index is about, or DEBUG_SECTION_COUNT. */
static enum debug_section column_section(uint64_t column, uint64_t version)
{
    switch (column) {
    case DW_SECT_INFO:
        return DEBUG_INFO;
    case DW_SECT_ABBREV:
        return DEBUG_ABBREV;
    case DW_SECT_STR_OFFSETS:
        return DEBUG_STR_OFFSETS;
    case DW_SECT_RNGLISTS:
        return version >= 5 ? DEBUG_RNGLISTS : DEBUG_SECTION_COUNT;
    default:
        return DEBUG_SECTION_COUNT;
    }
}

/* Cuts the sections of a package down to the parts of one unit, and gives its slot in the index. */
static bool cut_package(struct cursor index, uint64_t id, struct debug_sections *sections,
                        size_t *found_slot)
{
    uint64_t version = cursor_fixed(&index, 4);
    uint64_t column_count = cursor_fixed(&index, 4);
    uint64_t row_count = cursor_fixed(&index, 4);
    uint64_t slot_count = cursor_fixed(&index, 4);
    struct cursor ids = cursor_take(&index, slot_count * 8);
    struct cursor rows = cursor_take(&index, slot_count * 4);
    struct cursor columns = cursor_take(&index, column_count * 4);
    struct cursor offsets = cursor_take(&index, row_count * column_count * 4);
    uint64_t row = 0;
    for (uint64_t slot = 0; !index.failed && row == 0 && slot < slot_count; slot++) {
        row = table_cell(ids, slot, 8) == id ? table_cell(rows, slot, 4) : 0;
        *found_slot = slot;
    }
    for (uint64_t i = 0; row > 0 && i < column_count; i++) {
        enum debug_section section = column_section(table_cell(columns, i, 4), version);
        if (section == DEBUG_SECTION_COUNT)
            continue;
        uint64_t cell = (row - 1) * column_count + i;
        struct cursor rest = cursor_from(sections->of[section], table_cell(offsets, cell, 4));
        sections->of[section] = cursor_take(&rest, table_cell(index, cell, 4));
    }
    return row > 0;
}

static struct path_list list_candidates(const struct module_files *files, Dwarf_Die *skeleton,
                                        size_t *kept_count)
{
    struct path_list list = {0};
    AUTO_FREE char *role = store_split_role(split_unit_id(skeleton));
    AUTO_FREE char *path = split_unit_path(skeleton);
    store_list_copies(files->build, role, &list);
    *kept_count = list.count;
    search_paths_of_path(files, path, &list);
    search_paths_beside_binary(files, split_name(skeleton), &list);
    search_paths_beside_binary(files, path_base(path), &list);
    return list;
}

bool split_unit_init(struct split_unit *unit, const struct module_files *files, Dwarf_Die *skeleton,
                     const struct range_context *context)
{
    struct debug_sections part = files->package_image.sections;
    size_t slot = 0;
    if (cut_package(files->package_index, split_unit_id(skeleton), &part, &slot) &&
        open_view(unit, &files->package_image, slot, &part, skeleton, context))
        return true;
    size_t kept_count;
    AUTO_PATHS struct path_list candidates = list_candidates(files, skeleton, &kept_count);
    for (size_t i = 0; i < candidates.count; i++) {
        struct elf_file *file = elf_file_open(candidates.paths[i]);
        if (file && (i < kept_count || !module_files_is_later_build(files, file)))
            dwarf_image_init(&unit->image, file, ".dwo", 1);
        elf_file_destroy(file);
        if (open_view(unit, &unit->image, 0, &unit->image.sections, skeleton, context)) {
            unit->path = xstrdup(candidates.paths[i]);
            return true;
        }
        dwarf_image_deinit(&unit->image);
    }
    return false;
}

void split_unit_deinit(struct split_unit *unit)
{
    dwarf_view_deinit(&unit->view);
    dwarf_image_deinit(&unit->image);
    free(unit->path);
    *unit = (struct split_unit){0};
}
