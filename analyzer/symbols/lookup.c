/* From an address in a module to its frames. */
#include <inttypes.h>

#include "analyzer/base/parallel.h"
#include "analyzer/symbols/abridge.h"
#include "analyzer/symbols/debuginfod.h"
#include "analyzer/symbols/demangle.h"
#include "analyzer/symbols/internal.h"
#include "analyzer/symbols/openmp.h"
#include "analyzer/symbols/system_code.h"

/* Under --merge-templates, the name that all instances of a template share; else NULL. */
static char *merged_name(const struct symbols *symbols, const char *name)
{
    if (!symbols->options.merge_templates || !strchr(name, '<'))
        return NULL;
    char *bare = abridge(name, (struct abridgement){0});
    AUTO_FREE char *instance = abridge(name, (struct abridgement){.template_depth = 1});
    if (strcmp(bare, instance) != 0)
        return bare;
    free(bare);
    return NULL;
}

const struct function *symbols_named_function(struct symbols *symbols, struct function function,
                                              uint64_t instance, const char *unit)
{
    AUTO_FREE char *merged = merged_name(symbols, function.name);
    if (merged)
        function.name = merged;
    function.is_named = true;
    return registry_function(&symbols->registry, function, merged ? 0 : instance, unit);
}

static const struct function *symbol_function(struct symbols *symbols, struct module_entry *entry,
                                              const struct symbol *symbol)
{
    const struct symbol *whole = symbol_table_whole(&entry->image->symbols, symbol);
    AUTO_FREE char *name = demangle(whole->name);
    /* Pieces whose function was not compiled whole have only their unit in common. */
    bool is_piece = whole->name[symbol_stem_length(whole->name)] == '.' && whole->unit_number != 0;
    uint64_t instance = is_piece ? whole->unit_number : whole->start;
    return symbols_named_function(
        symbols, (struct function){.name = name, .module = &entry->module},
        whole->is_local || is_legacy_rust(whole->name) ? instance : 0, whole->unit);
}

/* The frame at an address, without using DWARF. */
static struct frame plain_frame(struct symbols *symbols, struct module_entry *entry,
                                uint64_t address)
{
    struct image_extent extent = {.range.start = address};
    if (entry->image)
        extent = image_find(entry->image, address);
    uint32_t known = id_map_find(&entry->plain_ids, extent.range.start, 0);
    if (known)
        return entry->plain_frames[known - 1];
    struct frame frame = {.is_system = entry->module.is_system || extent.stub_target};
    if (extent.symbol) {
        frame.function = symbol_function(symbols, entry, extent.symbol);
        frame.is_system |= is_runtime_function(frame.function->name);
    } else {
        AUTO_FREE char *target = extent.stub_target ? demangle(extent.stub_target) : NULL;
        AUTO_FREE char *name =
            target ? xasprintf("%s@plt", target)
                   : xasprintf("%s+0x%" PRIx64, entry->module.name, extent.range.start);
        struct function function = {.name = name, .module = &entry->module, .is_named = target};
        frame.function = registry_function(&symbols->registry, function, 0, NULL);
    }
    *ARRAY_PUSH(entry->plain_frames, entry->plain_count, entry->plain_capacity) = frame;
    id_map_put(&entry->plain_ids, extent.range.start, 0, entry->plain_count);
    return frame;
}

static struct frame source_frame(struct symbols *symbols, struct module_entry *entry,
                                 const struct source_frame *source, uint64_t address)
{
    struct source_function *function = source->function;
    struct frame frame = {.is_system = entry->module.is_system};
    if (function && function->name) {
        /* With line tables alone, nothing says where a function is defined. */
        const char *file = function->file ? function->file : source->file;
        if (!function->interned)
            function->interned =
                symbols_named_function(symbols,
                                       (struct function){.name = function->name,
                                                         .module = &entry->module,
                                                         .file = symbols_mapped_file(symbols, file),
                                                         .line = function->line},
                                       0, NULL);
        frame.function = function->interned;
    } else {
        frame = plain_frame(symbols, entry, address);
    }
    /* Line 0 marks code that the compiler made up, or merged from several lines. */
    const char *file =
        source->line == 0 && function && function->file ? function->file : source->file;
    frame.file = symbols_mapped_file(symbols, file);
    frame.line = file ? source->line : 0;
    if (file)
        frame.is_system = entry->module.is_system || is_system_source(file);
    return frame;
}

/* gcc splits the tail off a function, and may then inline it back as if it were a call. */
static bool is_own_tail(const struct source_frame *inner, const struct source_frame *outer)
{
    return inner->function == outer->function &&
           (outer->line == 0 || outer->line == outer->function->line);
}

/* clang wraps the body of an OpenMP region in a second function. */
static bool is_region_body(const struct source_frame *inner, const struct source_frame *outer)
{
    const char *name = inner->function->name;
    return name && outer->function->name && strcmp(name, outer->function->name) == 0 &&
           strstr(name, OPENMP_SUFFIX);
}

size_t function_owner_length(const struct function *function)
{
    return openmp_owner_length(function->name);
}

bool function_is_region_of(const struct function *region, const char *name)
{
    size_t length = openmp_owner_length(region->name);
    return region->name[length] && strncmp(region->name, name, length) == 0 && !name[length];
}

/* For Go code that has no DWARF. Returns 0 for any other code. */
static size_t go_frames(struct symbols *symbols, struct module_entry *entry, uint64_t address,
                        struct frame frames[MAX_DIE_DEPTH])
{
    struct go_frame found[MAX_DIE_DEPTH];
    size_t total =
        entry->image ? go_table_frames(&entry->image->go, address, found, MAX_DIE_DEPTH) : 0;
    size_t count = 0;
    for (size_t i = total && symbols->options.no_inline ? total - 1 : 0; i < total; i++) {
        const struct go_frame *go = &found[i];
        struct function function = {.name = go->name,
                                    .module = &entry->module,
                                    .file = symbols_mapped_file(symbols, go->start_file),
                                    .line = go->start_line,
                                    .is_named = true};
        frames[count++] = (struct frame){
            .function = registry_function(&symbols->registry, function, 0, NULL),
            .file = symbols_mapped_file(symbols, go->file),
            .line = go->line,
            .is_inlined = i + 1 < total,
            .is_system = entry->module.is_system || (go->file && is_system_source(go->file)),
        };
    }
    return count;
}

static const struct location *locate(struct symbols *symbols, struct module_entry *entry,
                                     uint64_t address)
{
    const struct image *image = symbols_image(symbols, &entry->module);
    struct source_frame sources[MAX_DIE_DEPTH];
    size_t total = image && image->debug ? debug_info_find(image->debug, address, sources) : 0;
    struct frame frames[MAX_DIE_DEPTH];
    size_t count = 0;
    for (size_t i = 0; i < total; i++) {
        bool is_inlined = i + 1 < total;
        if (is_inlined && is_own_tail(&sources[i], &sources[i + 1]))
            sources[i + 1] = sources[i];
        else if (is_inlined && is_region_body(&sources[i], &sources[i + 1]))
            sources[i + 1] =
                (struct source_frame){sources[i + 1].function, sources[i].file, sources[i].line};
        else if (!is_inlined || (!symbols->options.no_inline && sources[i].function->name)) {
            frames[count] = source_frame(symbols, entry, &sources[i], address);
            frames[count++].is_inlined = is_inlined;
        }
    }
    if (count == 0)
        count = go_frames(symbols, entry, address, frames);
    if (count == 0)
        frames[count++] = plain_frame(symbols, entry, address);
    folded_code_mark(symbols, &entry->module, address, &frames[count - 1]);
    if (entry->module.is_system || !frames[count - 1].is_system)
        entry->source_balance += frames[count - 1].file ? 1 : -1;
    if (image)
        image_warn(image, entry->module.name, symbols->warnings);
    if (image && !image->debug && debuginfod_last_error())
        warnings_add(symbols->warnings, "debuginfod", "a debuginfod server could not be asked: %s",
                     strerror(debuginfod_last_error()));
    return registry_location(&symbols->registry, address, frames, count);
}

void symbols_expect(struct symbols *symbols, const struct module *module, uint64_t address)
{
    struct module_entry *entry = module_entry_of(module);
    if (!entry->has_file || id_map_find(&symbols->located, address, module->id))
        return;
    *ARRAY_PUSH(entry->expected, entry->expected_count, entry->expected_capacity) = address;
    symbols->has_expected = true;
}

struct preparation {
    struct symbols *symbols;
    struct module_entry **entries;
};

static void open_module(void *context, size_t number)
{
    const struct preparation *preparation = context;
    symbols_image(preparation->symbols, &preparation->entries[number]->module);
}

static void prepare_shard(void *context, size_t number)
{
    const struct preparation *preparation = context;
    const struct module_entry *entry = preparation->entries[number / DEBUG_INFO_SHARDS];
    for (size_t i = 0; entry->image->debug && i < entry->expected_count; i++)
        debug_info_prepare(entry->image->debug, number % DEBUG_INFO_SHARDS, entry->expected[i]);
}

static void prepare_expected(struct symbols *symbols)
{
    AUTO_FREE struct module_entry **entries =
        xcalloc(symbols_module_count(symbols), sizeof(*entries));
    size_t count = 0;
    for (struct module_entry *entry = symbols->modules; entry; entry = entry->hh.next) {
        if (entry->expected_count > 0)
            entries[count++] = entry;
    }
    struct preparation preparation = {symbols, entries};
    parallel_run(count, open_module, &preparation);
    parallel_run(count * DEBUG_INFO_SHARDS, prepare_shard, &preparation);
    for (size_t i = 0; i < count; i++)
        entries[i]->expected_count = 0;
    symbols->has_expected = false;
}

const struct location *symbols_lookup(struct symbols *symbols, const struct module *module,
                                      uint64_t address)
{
    uint32_t number = id_map_find(&symbols->located, address, module->id);
    if (number)
        return symbols->registry.locations[number - 1];
    if (symbols->has_expected)
        prepare_expected(symbols);
    const struct location *location = locate(symbols, module_entry_of(module), address);
    id_map_put(&symbols->located, address, module->id, symbols->registry.location_count);
    return location;
}

const struct location *symbols_placeholder(struct symbols *symbols, const char *name)
{
    struct registry *registry = &symbols->registry;
    const struct function function = {
        .name = name, .module = symbols_unknown_module(symbols), .is_named = true};
    const struct frame frame = {.function = registry_function(registry, function, 0, NULL),
                                .is_system = true};
    uint32_t number = id_map_find(&symbols->placeholders, frame.function->id, 0);
    if (number)
        return registry->locations[number - 1];
    const struct location *location = registry_location(registry, 0, &frame, 1);
    id_map_put(&symbols->placeholders, frame.function->id, 0, registry->location_count);
    return location;
}
