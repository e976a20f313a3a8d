#include "analyzer/base/patterns.h"
#include "analyzer/symbols/debuginfod.h"
#include "analyzer/symbols/internal.h"
#include "analyzer/symbols/jit.h"
#include "analyzer/symbols/short_names.h"
#include "analyzer/symbols/system_code.h"

static void check_place(struct warnings *warnings, const char *option, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        warnings_add(warnings, "bad-symbol-path", "%s %s: %m", option, path);
}

struct symbols *symbols_create(const struct symbols_options *options, struct warnings *warnings)
{
    struct symbols *symbols = xcalloc(1, sizeof(*symbols));
    symbols->options = *options;
    symbols->warnings = warnings;
    for (size_t i = 0; i < options->debug_dir_count; i++)
        check_place(warnings, "--debug-dir", options->debug_dirs[i]);
    if (options->sysroot)
        check_place(warnings, "--sysroot", options->sysroot);
    if (options->debuginfod && debuginfod_obstacle())
        warnings_add(warnings, "debuginfod", "--debuginfod has no effect: %s",
                     debuginfod_obstacle());
    return symbols;
}

static void module_entry_destroy(struct module_entry *entry)
{
    image_destroy(entry->image);
    build_deinit(&entry->build);
    id_map_deinit(&entry->plain_ids);
    id_map_deinit(&entry->folded_ids);
    free(entry->plain_frames);
    free(entry->expected);
    free(entry->key);
    free(entry);
}

void symbols_destroy(struct symbols *symbols)
{
    if (!symbols)
        return;
    jit_destroy_all(symbols->jits);
    HASH_DESTROY(symbols->modules, module_entry_destroy);
    registry_deinit(&symbols->registry);
    id_map_deinit(&symbols->located);
    id_map_deinit(&symbols->inferred);
    id_map_deinit(&symbols->plain_calls);
    id_map_deinit(&symbols->placeholders);
    id_map_deinit(&symbols->script_lines);
    free(symbols);
}

static struct module_entry *add_module(struct symbols *symbols, const char *key,
                                       struct module module)
{
    struct module_entry *entry = xcalloc(1, sizeof(*entry));
    entry->module = module;
    entry->module.id = HASH_COUNT(symbols->modules);
    entry->key = xstrdup(key);
    HASH_ADD_STR(symbols->modules, key, entry);
    return entry;
}

const struct module *symbols_module(struct symbols *symbols, const struct module_info *info)
{
    AUTO_FREE char *identity = build_key(info);
    AUTO_FREE char *key = xasprintf("%s/%s", identity, path_base(info->path));
    struct module_entry *entry;
    HASH_FIND_STR(symbols->modules, key, entry);
    if (entry) {
        build_add_info(&entry->build, info);
        return &entry->module;
    }
    const char *path = registry_text(&symbols->registry, info->path);
    bool is_vdso = info->image_size > 0 || starts_with(path, "linux-vdso.so");
    const struct language_runtime *runtime = language_runtime_of(path);
    entry = add_module(
        symbols, key,
        (struct module){
            .name = is_vdso ? "[vdso]" : path_base(path),
            .path = path,
            .arch = info->arch,
            .is_program = info->is_program,
            .is_system = is_vdso || runtime || (!info->is_program && is_system_library(path)),
            .is_interpreter = runtime && runtime->has_script_frames,
            .language = runtime ? runtime->interpreted_language : NULL,
        });
    build_init(&entry->build, info);
    entry->has_file = true;
    entry->module.build_id = entry->build.id;
    return &entry->module;
}

const struct module *symbols_unknown_module(struct symbols *symbols)
{
    const struct module module = {
        .name = "[unknown]", .path = "[unknown]", .build_id = "", .is_system = true};
    if (!symbols->unknown)
        symbols->unknown = &add_module(symbols, module.name, module)->module;
    return symbols->unknown;
}

const struct module *symbols_generated_module(struct symbols *symbols)
{
    const struct module module = {
        .name = "[jit]", .path = "[jit]", .build_id = "", .is_generated = true};
    if (!symbols->generated)
        symbols->generated = &add_module(symbols, module.name, module)->module;
    return symbols->generated;
}

const struct module *symbols_script_module(struct symbols *symbols, const char *name)
{
    struct module_entry *entry;
    HASH_FIND_STR(symbols->modules, name, entry);
    const struct module module = {.name = name, .path = name, .build_id = "", .is_script = true};
    return entry ? &entry->module : &add_module(symbols, name, module)->module;
}

struct image *symbols_image(struct symbols *symbols, const struct module *module)
{
    struct module_entry *entry = module_entry_of(module);
    if (entry->has_file && !entry->image)
        entry->image = image_create(&entry->build, &symbols->options);
    return entry->image;
}

size_t symbols_function_count(const struct symbols *symbols)
{
    return symbols->registry.function_count;
}

size_t symbols_module_count(const struct symbols *symbols)
{
    return HASH_COUNT(symbols->modules);
}

const struct module *symbols_next_module(const struct symbols *symbols,
                                         const struct module *previous)
{
    const struct module_entry *next =
        previous ? module_entry_of(previous)->hh.next : symbols->modules;
    return next ? &next->module : NULL;
}

const char *symbols_short_name(struct symbols *symbols, const struct function *function)
{
    if (symbols->registry.shortened_count != symbols->registry.function_count)
        short_names_assign(&symbols->registry);
    return ((const struct function_entry *)function)->short_name;
}

uint64_t symbols_module_mtime_ns(const struct module *module)
{
    return module_entry_of(module)->build.mtime_ns;
}

struct cursor symbols_code(struct symbols *symbols, const struct module *module, uint64_t address)
{
    const struct image *image = symbols_image(symbols, module);
    return image && image->files.binary ? elf_file_at(image->files.binary, address)
                                        : (struct cursor){0};
}

size_t symbols_thread_bodies(struct symbols *symbols, const struct module *module,
                             uint64_t **addresses)
{
    static const char *const bodies[] = {"main", "_ZNSt6thread11_State_impl*_M_runEv", NULL};
    const struct image *image = symbols_image(symbols, module);
    size_t count = 0;
    size_t capacity = 0;
    *addresses = NULL;
    for (size_t i = 0; image && i < image->symbols.count; i++)
        if (name_matches(image->symbols.symbols[i].name, bodies))
            *ARRAY_PUSH(*addresses, count, capacity) = image->symbols.symbols[i].start;
    return count;
}

size_t symbols_function_ranges(struct symbols *symbols, const struct module *module,
                               uint64_t address, struct address_range **ranges)
{
    const struct image *image = symbols_image(symbols, module);
    struct range_index found = {0};
    if (image && image_detail(image) != MODULE_MISSING)
        image_function_ranges(image, address, &found);
    range_index_sort(&found);
    size_t count = found.count;
    *ranges = xcalloc(count, sizeof(**ranges));
    for (size_t i = 0; i < count; i++)
        (*ranges)[i] = (struct address_range){found.entries[i].start, found.entries[i].end};
    range_index_deinit(&found);
    return count;
}
