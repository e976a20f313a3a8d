#include "analyzer/symbols/jit.h"

#include "analyzer/symbols/internal.h"
#include "analyzer/symbols/jit_files.h"
#include "analyzer/symbols/jit_label.h"
#include "analyzer/symbols/jit_objects.h"
#include "analyzer/symbols/system_code.h"
#include "analyzer/symbols/v8_lines.h"

struct jit {
    struct symbols *symbols;
    struct jit_process info;
    bool is_read;
    struct cursor contents[JIT_FORMAT_COUNT];
    struct jit_table table;
    struct jit_objects *objects; /* or NULL */
    struct jit_code *codes;      /* one for each version; a function is made when first needed */
    struct range_index ranges;   /* the value is the version's number */
    struct id_map located;       /* from an address and a version to a location's number */
    struct jit *next;
};

struct jit *symbols_jit(struct symbols *symbols, const struct jit_process *info)
{
    struct jit *jit = xcalloc(1, sizeof(*jit));
    *jit = (struct jit){.symbols = symbols, .info = *info, .next = symbols->jits};
    const char **texts[] = {&jit->info.run_directory, &jit->info.host, &jit->info.directory,
                            &jit->info.jitdump_path};
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++)
        *texts[i] = registry_text(&symbols->registry, *texts[i]);
    return symbols->jits = jit;
}

void jit_add_objects(struct jit *jit, const struct dump *dump)
{
    jit->objects = jit_objects_create(dump, &jit->symbols->options);
}

static void read_file(struct jit *jit, enum jit_format format)
{
    AUTO_FREE char *path = jit_file_find(&jit->info, format);
    struct warnings *warnings = jit->symbols->warnings;
    struct stat status;
    if (!path)
        return;
    if (!file_map(path, &jit->contents[format], &status)) {
        warnings_add(warnings, "damaged-jit-map",
                     "cannot read %s (%m), so generated code may have no names", path);
        return;
    }
    size_t damage =
        (format == JIT_DUMP ? jitdump_read : perf_map_read)(jit->contents[format], &jit->table);
    if (damage != SIZE_MAX)
        warnings_add(
            warnings, "damaged-jit-map",
            "%s is damaged or cut short at byte %zu, so some generated code may have no name", path,
            damage);
}

/* A runtime may describe its code in several ways. A later one adds only what the others lack. */
static void drop_repeated(struct jit_table *table, size_t dumped_count)
{
    struct id_map starts = {0};
    size_t kept = 0;
    for (size_t i = 0; i < table->count; i++) {
        const struct jit_version *version = &table->versions[i];
        if (i < dumped_count)
            id_map_put(&starts, version->address, 0, 1);
        if (i >= dumped_count && id_map_find(&starts, version->address, 0))
            free(version->label);
        else
            table->versions[kept++] = *version;
    }
    table->count = kept;
    id_map_deinit(&starts);
}

static void read_files(struct jit *jit)
{
    if (jit->is_read)
        return;
    jit->is_read = true;
    read_file(jit, JIT_DUMP);
    size_t dumped_count = jit->table.count;
    read_file(jit, JIT_PERF_MAP);
    drop_repeated(&jit->table, dumped_count);
    size_t written_count = jit->table.count;
    jit_objects_list(jit->objects, &jit->table);
    drop_repeated(&jit->table, written_count);
    jit->codes = xcalloc(jit->table.count, sizeof(*jit->codes));
    uint64_t start_ns = jit->info.start_monotonic_ns;
    for (size_t i = 0; i < jit->table.count; i++) {
        const struct jit_version *version = &jit->table.versions[i];
        jit->codes[i] = (struct jit_code){
            .label = version->label,
            .address = version->address,
            .size = version->size,
            .tid = version->tid,
            .is_moved = version->is_moved,
            .has_time = version->has_time,
            .load_ns =
                version->has_time && version->time_ns > start_ns ? version->time_ns - start_ns : 0,
        };
        range_index_add(&jit->ranges, version->address, version->address + version->size, i);
    }
    range_index_sort(&jit->ranges);
}

static const struct function *version_function(struct jit *jit, size_t number)
{
    struct symbols *symbols = jit->symbols;
    struct jit_code *code = &jit->codes[number];
    if (code->function)
        return code->function;
    const struct jit_version *version = &jit->table.versions[number];
    struct jit_label label = jit_label_parse(code->label);
    struct function function = {.name = label.name,
                                .module = symbols_generated_module(symbols),
                                .file = label.file,
                                .line = label.line,
                                .is_named = true};
    if (!label.file && !v8_label_tier(code->label) && version->line_count > 0 &&
        jit->table.lines[version->first_line].file[0]) {
        function.file = jit->table.lines[version->first_line].file;
        /* A Julia method begins at the line of its definition, which tells it from the others. */
        if (jit_label_is_julia(code->label))
            function.line = jit->table.lines[version->first_line].line;
    }
    struct source_frame sources[MAX_DIE_DEPTH];
    size_t count =
        function.file ? 0 : jit_objects_find(jit->objects, version, version->address, sources);
    if (count && sources[count - 1].function) {
        function.file = sources[count - 1].function->file;
        function.line = sources[count - 1].function->line;
    }
    function.file = symbols_mapped_file(symbols, function.file);
    code->function = registry_function(&symbols->registry, function, 0, NULL);
    jit_label_deinit(&label);
    return code->function;
}

/* Whether version `a` is more likely than `b` to have been there at that time. */
static bool is_likelier(const struct jit *jit, size_t a, size_t b, uint64_t time_ns)
{
    const struct jit_code *first = &jit->codes[a], *second = &jit->codes[b];
    if (first->load_ns == second->load_ns)
        return a > b;
    /* A runtime may report code after it has begun to run it. */
    if (first->load_ns > time_ns || second->load_ns > time_ns)
        return first->load_ns < second->load_ns;
    return first->load_ns > second->load_ns;
}

static void warn_if_ambiguous(struct jit *jit, uint64_t address, size_t chosen)
{
    for (const struct range_entry *entry = NULL;
         !jit->codes[chosen].has_time &&
         (entry = range_index_find(&jit->ranges, address, entry));) {
        if (version_function(jit, entry->value) != version_function(jit, chosen)) {
            warnings_add(jit->symbols->warnings, "reused-jit-address",
                         "a perf map gives several names to one address and has no times, so the "
                         "last name is shown; have the runtime write a jitdump instead");
            return;
        }
    }
}

static const struct jit_line *find_line(const struct jit_table *table,
                                        const struct jit_version *version, uint64_t address)
{
    const struct jit_line *found = NULL;
    for (size_t i = 0; i < version->line_count; i++) {
        const struct jit_line *line = &table->lines[version->first_line + i];
        if (line->offset > address - version->address)
            break;
        found = line;
    }
    return found;
}

static struct frame version_frame(struct jit *jit, const struct jit_version *version)
{
    const struct function *function = version_function(jit, version - jit->table.versions);
    static const char *const v8_own[] = {
        "Builtin:", "BytecodeHandler:", "Handler:", "RegExp:", "RegExp.", "Stub:", NULL};
    bool is_system = function->file ? starts_with(function->file, "node:") ||
                                          strstr(function->file, "/node_modules/") ||
                                          is_julia_library(function->file)
                                    : starts_with_any(version->label, v8_own);
    is_system |= starts_with(version->label, "jfptr_");
    return (struct frame){.function = function, .file = function->file, .is_system = is_system};
}

static const struct function *inlined_function(struct symbols *symbols,
                                               const struct source_frame *source)
{
    /* Julia does not say where an inlined function is defined. */
    const struct source_function *function = source->function;
    const char *file = symbols_mapped_file(symbols, function->file ? function->file : source->file);
    return symbols_named_function(symbols,
                                  (struct function){.name = function->name,
                                                    .module = symbols_generated_module(symbols),
                                                    .file = file,
                                                    .line = function->line},
                                  0, NULL);
}

/* By the DWARF of the version's object file. NULL if there is none. */
static const struct location *locate_in_object(struct jit *jit, const struct jit_version *version,
                                               uint64_t address)
{
    struct symbols *symbols = jit->symbols;
    struct source_frame sources[MAX_DIE_DEPTH];
    struct frame frames[MAX_DIE_DEPTH];
    size_t total = jit_objects_find(jit->objects, version, address, sources), count = 0;
    for (size_t i = 0; i < total; i++) {
        const struct source_frame *source = &sources[i];
        struct frame frame = version_frame(jit, version);
        if (i + 1 < total) {
            if (symbols->options.no_inline || !source->function || !source->function->name)
                continue;
            frame =
                (struct frame){.function = inlined_function(symbols, source), .is_inlined = true};
        }
        if (source->file) {
            frame.file = symbols_mapped_file(symbols, source->file);
            frame.line = source->line;
            frame.is_system |= is_system_source(source->file);
        }
        frames[count++] = frame;
    }
    return count ? registry_location(&symbols->registry, address, frames, count) : NULL;
}

static const struct location *locate(struct jit *jit, const struct jit_version *version,
                                     uint64_t address)
{
    const struct location *location = locate_in_object(jit, version, address);
    if (location)
        return location;
    const struct jit_line *line = find_line(&jit->table, version, address);
    struct frame outer = version_frame(jit, version), frames[] = {outer, outer};
    if (line && v8_label_tier(version->label)) {
        const struct jit_version *owner = v8_line_owner(&jit->table, version, line);
        if (owner == version || (owner && !jit->symbols->options.no_inline)) {
            frames[0] = version_frame(jit, owner);
            frames[0].line = frames[0].file ? line->line : 0;
            frames[0].is_inlined = owner != version;
        }
    } else if (line && line->file[0]) {
        frames[0].file = symbols_mapped_file(jit->symbols, line->file);
        frames[0].line = line->line;
    }
    return registry_location(&jit->symbols->registry, address, frames, 1 + frames[0].is_inlined);
}

const struct location *jit_lookup(struct jit *jit, uint64_t address, uint64_t time_ns)
{
    struct symbols *symbols = jit->symbols;
    read_files(jit);
    const struct range_entry *best = range_index_find(&jit->ranges, address, NULL);
    if (!best) {
        symbols->has_unknown_code = true;
        symbols->lacks_jit_option |= !jit->info.has_jit_option && jit->table.count == 0;
        return symbols_lookup(symbols, symbols_unknown_module(symbols), address);
    }
    for (const struct range_entry *entry = best;
         (entry = range_index_find(&jit->ranges, address, entry));) {
        if (is_likelier(jit, entry->value, best->value, time_ns))
            best = entry;
    }
    uint32_t number = id_map_find(&jit->located, address, best->value);
    if (number)
        return symbols->registry.locations[number - 1];
    warn_if_ambiguous(jit, address, best->value);
    const struct location *location = locate(jit, &jit->table.versions[best->value], address);
    id_map_put(&jit->located, address, best->value, symbols->registry.location_count);
    return location;
}

const struct jit_code *jit_list(struct jit *jit, size_t *count)
{
    read_files(jit);
    for (size_t i = 0; i < jit->table.count; i++)
        version_function(jit, i);
    *count = jit->table.count;
    return jit->codes;
}

char *jit_keep_all(struct jit *jits)
{
    char *error = NULL;
    for (const struct jit *jit = jits; jit; jit = jit->next) {
        for (enum jit_format format = 0; format < JIT_FORMAT_COUNT; format++) {
            if (!jit_file_keep(&jit->info, format) && !error)
                error = xasprintf("cannot copy the maps of generated code to %s: %m",
                                  jit->info.run_directory);
        }
    }
    return error;
}

void jit_destroy_all(struct jit *jits)
{
    for (struct jit *jit = jits, *next; jit; jit = next) {
        next = jit->next;
        jit_table_deinit(&jit->table);
        jit_objects_destroy(jit->objects);
        for (size_t i = 0; i < JIT_FORMAT_COUNT; i++)
            file_unmap(&jit->contents[i]);
        free(jit->codes);
        range_index_deinit(&jit->ranges);
        id_map_deinit(&jit->located);
        free(jit);
    }
}
