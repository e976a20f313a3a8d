#include "analyzer/symbols/debug_info.h"

#include <dwarf.h>

#include "analyzer/base/alloc.h"
#include "analyzer/symbols/split_dwarf.h"
#include "analyzer/symbols/store.h"

struct shard {
    struct dwarf_view view;
    struct dwarf_view shared;
    struct source_functions functions;
    bool is_damaged;
    const char *error;
    char *missing_split;
};

struct unit {
    struct shard *shard;
    struct line_table *lines;
    struct scope_tree scopes;
    struct split_unit split;
    struct range_context context; /* of the entries in `scopes` */
};

struct unit_slot {
    uint64_t offset;
    struct unit *unit; /* NULL until it is read */
};

struct debug_info {
    const struct module_files *files;
    const struct symbol_table *symbols;
    const struct range_index *code;
    struct dwarf_image image; /* both have a header for each shard */
    struct dwarf_image shared_image;
    struct shard shards[DEBUG_INFO_SHARDS];
    struct unit_slot *slots;
    size_t slot_count;
    size_t slot_capacity;
    struct range_index ranges; /* the value is the slot's number */
};

static struct shard *open_shard(struct debug_info *info, size_t number)
{
    struct shard *shard = &info->shards[number];
    if (shard->functions.view)
        return shard;
    shard->functions = (struct source_functions){.symbols = info->symbols,
                                                 .code = info->code,
                                                 .view = &shard->view,
                                                 .shared = &shard->shared};
    if (dwarf_view_init(&shard->view, &info->image, number, &info->image.sections) &&
        dwarf_view_init(&shard->shared, &info->shared_image, number, &info->shared_image.sections))
        dwarf_setalt(shard->view.dwarf, shard->shared.dwarf);
    shard->error = shard->view.error ? shard->view.error : shard->shared.error;
    return shard;
}

static void index_units(struct debug_info *info)
{
    struct shard *shard = open_shard(info, 0);
    if (shard->view.error)
        return;
    Dwarf_CU *cu = NULL;
    Dwarf_Die die;
    int result;
    while ((result = dwarf_get_units(shard->view.dwarf, cu, &cu, NULL, NULL, &die, NULL)) == 0) {
        if (!die.cu || dwarf_tag(&die) == DW_TAG_invalid) {
            shard->is_damaged = true;
            continue;
        }
        struct range_context context = range_context_of(&info->image.sections, &die);
        if (die_ranges_add(&context, &die, info->code, &info->ranges, info->slot_count))
            *ARRAY_PUSH(info->slots, info->slot_count, info->slot_capacity) =
                (struct unit_slot){.offset = dwarf_dieoffset(&die)};
    }
    shard->is_damaged |= result < 0;
    range_index_sort(&info->ranges);
}

struct debug_info *debug_info_create(const struct module_files *files,
                                     const struct symbol_table *symbols)
{
    struct elf_file *file = module_files_dwarf(files);
    struct debug_info *info = xcalloc(1, sizeof(*info));
    info->files = files;
    info->symbols = symbols;
    info->code = &file->code;
    dwarf_image_init(&info->image, file, "", DEBUG_INFO_SHARDS);
    if (files->shared)
        dwarf_image_init(&info->shared_image, files->shared, "", DEBUG_INFO_SHARDS);
    index_units(info);
    return info;
}

void debug_info_destroy(struct debug_info *info)
{
    if (!info)
        return;
    for (size_t i = 0; i < info->slot_count; i++) {
        struct unit *unit = info->slots[i].unit;
        if (!unit)
            continue;
        line_table_destroy(unit->lines);
        scope_tree_deinit(&unit->scopes);
        split_unit_deinit(&unit->split);
        free(unit);
    }
    for (size_t i = 0; i < DEBUG_INFO_SHARDS; i++) {
        source_functions_deinit(&info->shards[i].functions);
        dwarf_view_deinit(&info->shards[i].view);
        dwarf_view_deinit(&info->shards[i].shared);
        free(info->shards[i].missing_split);
    }
    dwarf_image_deinit(&info->image);
    dwarf_image_deinit(&info->shared_image);
    range_index_deinit(&info->ranges);
    free(info->slots);
    free(info);
}

static void read_scopes(const struct debug_info *info, struct unit *unit, Dwarf_Die *die)
{
    struct range_context context = range_context_of(&info->image.sections, die);
    bool is_split = split_unit_id(die) != 0;
    if (is_split && split_unit_init(&unit->split, info->files, die, &context)) {
        unit->context = unit->split.context;
        scope_tree_init(&unit->scopes, &unit->split.die, &unit->split.context, info->code);
        return;
    }
    if (unit->split.error)
        unit->shard->error = unit->split.error;
    else if (is_split && !unit->shard->missing_split)
        unit->shard->missing_split = split_unit_path(die);
    unit->context = context;
    scope_tree_init(&unit->scopes, die, &context, info->code);
}

static struct unit *read_unit(struct debug_info *info, size_t number)
{
    struct unit_slot *slot = &info->slots[number];
    if (slot->unit)
        return slot->unit;
    struct unit *unit = slot->unit = xcalloc(1, sizeof(*unit));
    unit->shard = open_shard(info, number % DEBUG_INFO_SHARDS);
    Dwarf_Die die;
    if (dwarf_offdie(unit->shard->view.dwarf, slot->offset, &die)) {
        unit->lines = line_table_of_unit(&info->image.sections, &die);
        read_scopes(info, unit, &die);
    }
    return unit;
}

static size_t unit_find(const struct debug_info *info, struct unit *unit, uint64_t address,
                        struct source_frame *frames)
{
    const struct line_row *row = line_table_find(unit->lines, info->code, address);
    unit->shard->is_damaged |= unit->scopes.is_damaged || line_table_is_damaged(unit->lines);
    struct source_frame frame = {0};
    if (row)
        frame = (struct source_frame){NULL, line_table_file(unit->lines, row->file), row->line};
    size_t count = 0;
    for (struct scope *scope = scope_tree_find(&unit->scopes, address); scope;
         scope = scope_parent(&unit->scopes, scope)) {
        frame.function =
            source_functions_get(&unit->shard->functions, &unit->scopes, scope, unit->lines);
        frames[count++] = frame;
        frame.file =
            line_table_file(unit->lines, die_number(&scope->die, DW_AT_call_file, UINT64_MAX));
        frame.line = die_number(&scope->die, DW_AT_call_line, 0);
    }
    if (count == 0 && row)
        frames[count++] = frame;
    return count;
}

void debug_info_prepare(struct debug_info *info, unsigned shard, uint64_t address)
{
    const struct range_entry *entry = range_index_find(&info->ranges, address, NULL);
    struct source_frame frames[MAX_DIE_DEPTH];
    if (entry && entry->value % DEBUG_INFO_SHARDS == shard)
        unit_find(info, read_unit(info, entry->value), address, frames);
}

size_t debug_info_find(struct debug_info *info, uint64_t address,
                       struct source_frame frames[MAX_DIE_DEPTH])
{
    size_t count = 0;
    for (const struct range_entry *entry = NULL;
         count == 0 && (entry = range_index_find(&info->ranges, address, entry));)
        count = unit_find(info, read_unit(info, entry->value), address, frames);
    return count;
}

static struct unit *unit_at(struct debug_info *info, uint64_t address)
{
    const struct range_entry *entry = range_index_find(&info->ranges, address, NULL);
    return entry ? read_unit(info, entry->value) : NULL;
}

static struct scope *compiled_function_at(const struct unit *unit, uint64_t address)
{
    struct scope *scope = unit ? scope_tree_find(&unit->scopes, address) : NULL;
    while (scope && scope->parent)
        scope = scope_parent(&unit->scopes, scope);
    return scope;
}

const struct call_sites *debug_info_call_sites(struct debug_info *info, uint64_t address)
{
    const struct unit *unit = unit_at(info, address);
    struct scope *function = compiled_function_at(unit, address);
    if (function && !function->calls)
        function->calls = call_sites_create(&function->die, &unit->context);
    return function ? function->calls : NULL;
}

struct call_target debug_info_call_target(struct debug_info *info, const struct call_site *site)
{
    const struct unit *unit = unit_at(info, site->address);
    return unit ? call_site_target(site, &unit->context, info->code) : (struct call_target){0};
}

bool debug_info_defines(struct debug_info *info, uint64_t address, const char *symbol)
{
    const struct unit *unit = unit_at(info, address);
    Dwarf_Die die;
    int result = unit && unit->scopes.count ? dwarf_child(&unit->scopes.scopes[0].die, &die) : -1;
    for (; result == 0; result = dwarf_siblingof(&die, &die)) {
        if (dwarf_tag(&die) != DW_TAG_subprogram ||
            !(dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges)))
            continue;
        const char *name = die_name(&die);
        if (name && strcmp(name, symbol) == 0)
            return true;
    }
    return false;
}

bool debug_info_is_ambiguous(struct debug_info *info, uint64_t address)
{
    const struct unit *unit = unit_at(info, address);
    size_t count = 0;
    for (const struct range_entry *entry = NULL;
         unit && (entry = range_index_find(&unit->scopes.ranges, address, entry));)
        count += unit->scopes.scopes[entry->value].parent == 0;
    return count > 1;
}

void debug_info_function_ranges(struct debug_info *info, uint64_t address,
                                struct range_index *ranges)
{
    const struct unit *unit = unit_at(info, address);
    const struct scope *scope = compiled_function_at(unit, address);
    if (!scope)
        return;
    const struct scope_tree *tree = &unit->scopes;
    for (size_t i = 0; i < tree->ranges.count; i++) {
        const struct range_entry *range = &tree->ranges.entries[i];
        if (&tree->scopes[range->value] == scope)
            range_index_add(ranges, range->start, range->end, 0);
    }
}

bool debug_info_unit(struct debug_info *info, uint64_t address, Dwarf_Die *root,
                     struct line_table **lines)
{
    const struct unit *unit = unit_at(info, address);
    if (!unit || unit->scopes.count == 0)
        return false;
    *root = unit->scopes.scopes[0].die;
    *lines = unit->lines;
    return true;
}

void debug_info_list_split(struct debug_info *info, struct path_list *paths,
                           struct path_list *roles)
{
    for (size_t i = 0; i < info->slot_count; i++) {
        Dwarf_Die die;
        if (!dwarf_offdie(info->shards[0].view.dwarf, info->slots[i].offset, &die) ||
            !split_unit_id(&die))
            continue;
        struct range_context context = range_context_of(&info->image.sections, &die);
        struct split_unit split = {0};
        if (split_unit_init(&split, info->files, &die, &context) && split.path) {
            path_list_push(paths, xstrdup(split.path));
            path_list_push(roles, store_split_role(split_unit_id(&die)));
        }
        split_unit_deinit(&split);
    }
}

bool debug_info_is_empty(const struct debug_info *info)
{
    return info->slot_count == 0;
}

bool debug_info_is_damaged(const struct debug_info *info)
{
    bool is_damaged = false;
    for (size_t i = 0; i < DEBUG_INFO_SHARDS; i++)
        is_damaged |= info->shards[i].is_damaged;
    return is_damaged;
}

const char *debug_info_libdw_error(const struct debug_info *info)
{
    for (size_t i = 0; i < DEBUG_INFO_SHARDS; i++) {
        if (info->shards[i].error)
            return info->shards[i].error;
    }
    return NULL;
}

const char *debug_info_missing_split(const struct debug_info *info)
{
    for (size_t i = 0; i < DEBUG_INFO_SHARDS; i++) {
        if (info->shards[i].missing_split)
            return info->shards[i].missing_split;
    }
    return NULL;
}
