#include "analyzer/symbols/scripts.h"

#include "analyzer/base/files.h"
#include "analyzer/symbols/internal.h"
#include "analyzer/symbols/python_lines.h"
#include "analyzer/symbols/python_source.h"

static bool lisp_file_is_system(const char *file, bool has_inline_program)
{
    (void)has_inline_program;
    return starts_with(file, "SYS:") || starts_with(file, "/usr/share/common-lisp/") ||
           strstr(file, "/quicklisp/dists/");
}

static const struct language {
    const char *module;
    bool (*file_is_system)(const char *file, bool has_inline_program);
} languages[] = {
    [DUMP_LANGUAGE_PYTHON] = {"[python]", python_file_is_system},
    [DUMP_LANGUAGE_LISP] = {"[lisp]", lisp_file_is_system},
};

struct script_code {
    struct script_code_record record;
    uint8_t *lines; /* from all its records */
    size_t line_bytes;
    size_t line_capacity;
    struct frame frame; /* without a line; empty until it is first needed */
};

struct scripts {
    struct symbols *symbols;
    const struct dump *dump;
    struct script_code *codes;
    size_t count;
    size_t capacity;
    struct id_map numbers; /* from an id to 1 + an index of `codes` */
    struct id_map located; /* from a frame to a location's number */
};

struct scripts *scripts_create(struct symbols *symbols, const struct dump *dump)
{
    struct scripts *scripts = xcalloc(1, sizeof(*scripts));
    *scripts = (struct scripts){.symbols = symbols, .dump = dump};
    struct record record;
    for (size_t index = 0; dump_next_definition(dump, DUMP_SCRIPT_CODE, &index, &record);) {
        const struct script_code_record *fields = &record.script_code;
        uint32_t number = id_map_intern(&scripts->numbers, fields->id, 0);
        if (number > scripts->count)
            *ARRAY_PUSH(scripts->codes, scripts->count, scripts->capacity) =
                (struct script_code){.record = *fields};
        struct script_code *code = &scripts->codes[number - 1];
        /* A function may be described again, and the earlier description may be incomplete. */
        if (fields->language) {
            code->record = *fields;
            code->line_bytes = 0;
        }
        code->lines = array_reserve(code->lines, 1, code->line_bytes + fields->lines.length + 1,
                                    &code->line_capacity);
        memcpy(code->lines + code->line_bytes, fields->lines.data, fields->lines.length);
        code->line_bytes += fields->lines.length;
    }
    symbols->has_scripts |= scripts->count > 0;
    return scripts;
}

void scripts_destroy(struct scripts *scripts)
{
    for (size_t i = 0; i < scripts->count; i++)
        free(scripts->codes[i].lines);
    free(scripts->codes);
    id_map_deinit(&scripts->numbers);
    id_map_deinit(&scripts->located);
    free(scripts);
}

static bool has_inline_program(const struct dump *dump)
{
    static const char option[] = "\0-c";
    const struct dump_text *command = dump_text(dump, DUMP_TEXT_COMMAND);
    return command && memmem(command->text, command->length, option, sizeof(option));
}

/* NULL if the function has no file. A name such as "<string>" or "SYS:SRC;X.LISP" is no path. */
static char *file_of(const struct dump *dump, const struct script_code_record *record)
{
    if (record->file.length == 0)
        return NULL;
    AUTO_FREE char *file = dump_bytes_to_string(record->file);
    const struct dump_text *directory = dump_text(dump, DUMP_TEXT_DIRECTORY);
    return file[0] == '<' || starts_with(file, "SYS:")
               ? xstrdup(file)
               : path_resolve(directory ? directory->text : NULL, file);
}

static char *qualified_from_source(struct symbols *symbols, const struct function *function)
{
    const char *path = symbols_source_path(symbols, function->module, function->file);
    struct cursor source;
    if (!path || strcmp(function->name, "<module>") == 0 ||
        !file_map(path, &source, &(struct stat){0}))
        return NULL;
    char *name = python_qualified_name(source, function->name, function->line);
    file_unmap(&source);
    return name;
}

static struct frame frame_of(const struct scripts *scripts, const struct script_code_record *record)
{
    struct symbols *symbols = scripts->symbols;
    const struct language *language = &languages[record->language];
    AUTO_FREE char *name = dump_bytes_to_string(record->name);
    AUTO_FREE char *file = file_of(scripts->dump, record);
    struct function function = {
        .name = name[0] ? name : "(anonymous)",
        .module = symbols_script_module(symbols, language->module),
        .file = symbols_mapped_file(symbols, file),
        .line = record->first_line,
        .is_named = true,
    };
    bool has_bare_name = record->line_format == DUMP_LINES_PYTHON_3_9 ||
                         record->line_format == DUMP_LINES_PYTHON_3_10;
    AUTO_FREE char *qualified = has_bare_name ? qualified_from_source(symbols, &function) : NULL;
    if (qualified)
        function.name = qualified;
    return (struct frame){
        .function = registry_function(&symbols->registry, function, 0, NULL),
        .file = function.file,
        .is_system = !file || language->file_is_system(file, has_inline_program(scripts->dump)),
    };
}

/* All instructions of a line share one location, in all processes. */
static uint32_t locate_line(struct symbols *symbols, struct frame frame)
{
    uint64_t key = (uint64_t)frame.function->id << 1 | frame.is_system;
    uint32_t number = id_map_find(&symbols->script_lines, key, frame.line);
    if (number)
        return number;
    registry_location(&symbols->registry, frame.line, &frame, 1);
    id_map_put(&symbols->script_lines, key, frame.line, symbols->registry.location_count);
    return symbols->registry.location_count;
}

const struct location *scripts_lookup(struct scripts *scripts, uint64_t word)
{
    struct symbols *symbols = scripts->symbols;
    uint32_t number = id_map_find(&scripts->located, word, 0);
    if (number)
        return symbols->registry.locations[number - 1];
    number = id_map_find(&scripts->numbers, dump_script_frame_id(word), 0);
    struct script_code *code = number ? &scripts->codes[number - 1] : NULL;
    if (!code || code->record.language >= ARRAY_LENGTH(languages) ||
        !languages[code->record.language].module)
        return symbols_placeholder(symbols, "[unknown script]");
    if (!code->frame.function)
        code->frame = frame_of(scripts, &code->record);
    struct frame frame = code->frame;
    if (frame.file)
        frame.line =
            python_line_at(code->record.line_format, cursor_over(code->lines, code->line_bytes),
                           frame.function->line, dump_script_frame_position(word));
    if (frame.file && !frame.line && dump_script_frame_position(word) == 0)
        frame.line = frame.function->line;
    number = locate_line(symbols, frame);
    id_map_put(&scripts->located, word, 0, number);
    return symbols->registry.locations[number - 1];
}
