/*
 * Identical code folding gives several functions one address. Such a frame is named after all of
 * them, unless the call site tells which one was called.
 */
#include "analyzer/symbols/abridge.h"
#include "analyzer/symbols/demangle.h"
#include "analyzer/symbols/internal.h"

/* An alias is another name for one function. It is mostly weak, or a variant of the first name. */
static bool is_other_function(const struct image *image, const struct symbol *first,
                              const struct symbol *other)
{
    if (other->type != STT_FUNC || other->size != first->size)
        return false;
    AUTO_FREE char *first_name = demangle(first->name), *other_name = demangle(other->name);
    if (strcmp(first_name, other_name) == 0)
        return false;
    if (is_mangled(first->name) && is_mangled(other->name))
        return true;
    if (image->debug && debug_info_defines(image->debug, first->start, first->name) &&
        debug_info_defines(image->debug, first->start, other->name))
        return true;
    if (first->is_local != other->is_local || first->is_weak || other->is_weak)
        return false;
    return !strstr(first_name, other_name + strspn(other_name, "_")) &&
           !strstr(other_name, first_name + strspn(first_name, "_"));
}

void folded_code_mark(struct symbols *symbols, const struct module *module, uint64_t address,
                      struct frame *frame)
{
    struct module_entry *entry = module_entry_of(module);
    const struct symbol *first =
        entry->image && !module->is_system ? symbol_table_find(&entry->image->symbols, address) : 0;
    if (!first || !first->next_at_address)
        return;
    uint32_t known = id_map_find(&entry->folded_ids, first->start, frame->function->id);
    if (known) {
        *frame = (struct frame){entry->plain_frames[known - 1].function, frame->file, frame->line,
                                .is_system = frame->is_system,
                                .is_folded = entry->plain_frames[known - 1].is_folded};
        return;
    }
    /* A symbol may be in two tables, and a constructor has two symbols. */
    struct id_map names = {0};
    const char *other_name = NULL;
    bool is_folded = false;
    for (const struct symbol *symbol = first; symbol; symbol = symbol->next_at_address) {
        if (symbol != first && !is_other_function(entry->image, first, symbol))
            continue;
        is_folded |= symbol != first;
        AUTO_FREE char *name = demangle(symbol->name);
        const char *text = registry_text(&symbols->registry, name);
        id_map_intern(&names, (uintptr_t)text, 0);
        if (text != frame->function->name)
            other_name = text;
    }
    uint32_t own_id = frame->function->id;
    if (is_folded) {
        struct function function = *frame->function;
        AUTO_FREE char *name =
            names.count == 2
                ? xasprintf("%s [folded with %s]", function.name, other_name)
                : xasprintf("%s [folded with %zu others]", function.name, names.count - 1);
        function.name = name;
        frame->function = registry_function(&symbols->registry, function, first->start, NULL);
        frame->is_folded = true;
    }
    id_map_deinit(&names);
    *ARRAY_PUSH(entry->plain_frames, entry->plain_count, entry->plain_capacity) = *frame;
    id_map_put(&entry->folded_ids, first->start, own_id, entry->plain_count);
}

static bool is_same_template(const char *a, const char *b)
{
    AUTO_FREE char *first = abridge(a, (struct abridgement){0});
    AUTO_FREE char *second = abridge(b, (struct abridgement){0});
    return strchr(a, '<') && strcmp(first, second) == 0;
}

static const struct location *renamed(struct symbols *symbols, const struct location *location,
                                      const struct symbol *symbol)
{
    struct frame frames[MAX_DIE_DEPTH];
    size_t count = location->frame_count;
    memcpy(frames, location->frames, count * sizeof(*frames));
    struct frame outer = frames[count - 1];
    struct function function = *outer.function;
    AUTO_FREE char *name = demangle(symbol->name);
    AUTO_FREE char *described =
        xstrndup(function.name, strstr(function.name, " [folded with ") - function.name);
    /* The lines are those of one of the functions. They would be wrong for the others. */
    struct debug_info *debug = module_entry_of(location->module)->image->debug;
    bool has_own_lines = strcmp(name, described) == 0 &&
                         !(debug && debug_info_is_ambiguous(debug, location->address));
    if (!has_own_lines && !is_same_template(name, described)) {
        function.file = outer.file = NULL;
        function.line = outer.line = 0;
        count = 1;
    }
    function.name = name;
    outer.function = symbols_named_function(symbols, function, 0, symbol->unit);
    outer.is_folded = false;
    frames[count - 1] = outer;
    return registry_location(&symbols->registry, location->address, frames, count);
}

const struct location *folded_code_choose(struct symbols *symbols, const struct location *location,
                                          const char *name)
{
    if (!name || !location->frames[location->frame_count - 1].is_folded)
        return location;
    const struct symbol_table *table = &module_entry_of(location->module)->image->symbols;
    const struct symbol *symbol = symbol_table_find(table, location->address);
    /* gcc gives a static C++ function no mangled name in DWARF. */
    const struct symbol *chosen = NULL;
    for (; symbol; symbol = symbol->next_at_address) {
        AUTO_FREE char *whole = demangle(symbol->name);
        AUTO_FREE char *bare = abridge(whole, (struct abridgement){0});
        if (strcmp(symbol->name, name) != 0 && strcmp(bare, name) != 0)
            continue;
        if (chosen && strcmp(chosen->name, symbol->name) != 0)
            return location;
        chosen = symbol;
    }
    if (!chosen)
        return location;
    uint32_t key = 1 + (chosen - table->symbols);
    uint32_t number = id_map_find(&symbols->inferred, (uintptr_t)location, key);
    if (number)
        return symbols->registry.locations[number - 1];
    const struct location *result = renamed(symbols, location, chosen);
    id_map_put(&symbols->inferred, (uintptr_t)location, key, symbols->registry.location_count);
    return result;
}
