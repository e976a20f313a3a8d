/* profinj pack: copies into a run all that its names and lines come from. */
#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/cli/launch/run_directory.h"
#include "analyzer/cli/load.h"
#include "analyzer/symbols/from_dump.h"
#include "analyzer/views/render/messages.h"

static const char *const detail_names[] = {
    [MODULE_MISSING] = "missing",
    [MODULE_STRIPPED] = "stripped",
    [MODULE_NAMES] = "names",
    [MODULE_LINES] = "lines",
};

static void add_columns(struct table *table)
{
    table_add_column(table, "bytes", "Size", COLUMN_BYTES);
    table_add_column(table, "detail", "Detail", COLUMN_LABEL);
    table_add_column(table, "module", "Module", COLUMN_TEXT);
    table_add_column(table, "path", "Path", COLUMN_PATH);
}

/* Returns a line on the first failure, or NULL. */
static char *pack_all(struct symbols *symbols, struct table *table)
{
    for (const struct module *module = NULL; (module = symbols_next_module(symbols, module));) {
        uint64_t size;
        char *error = symbols_pack(symbols, module, &size);
        if (error)
            return error;
        table_add_number(table, (double)size);
        table_add_text(table, detail_names[symbols_module_detail(symbols, module)]);
        table_add_text(table, module->name);
        table_add_text(table, module->path);
    }
    return symbols_pack_generated(symbols);
}

static int run_pack(struct arguments *arguments)
{
    struct query query = arguments_query(arguments);
    struct warnings warnings = {0};
    struct dump_files files = {0};
    AUTO_TABLE struct table table = {0};
    AUTO_FREE char *error = NULL;
    if (dump_files_find(query.paths, query.path_count, &warnings, &files, &error)) {
        struct symbols *symbols = symbols_create(&query.symbols, &warnings);
        symbols_add_dumps(symbols, &files, &warnings);
        add_columns(&table);
        error = pack_all(symbols, &table);
        symbols_destroy(symbols);
        for (size_t i = 0; i < files.count; i++)
            run_directory_cut_dump(files.items[i].path);
    }
    if (error)
        message_print("%s", error);
    else
        command_print_table(arguments, &table, &warnings);
    if (!error && arguments->format == FORMAT_TEXT) {
        AUTO_FREE char *directory = path_directory(files.items[0].path);
        message_print("packed; copy the directory %s to read the run anywhere", directory);
    }
    dump_files_deinit(&files);
    warnings_deinit(&warnings);
    return error ? STATUS_BAD_INPUT : STATUS_OK;
}

const struct command command_pack = {
    .name = "pack",
    .operands = "[PATH...]",
    .summary = "Make a run readable on a machine that lacks its binaries",
    .description =
        "Copies the programs and libraries that the run's stacks pass through, their "
        "debug files, and the maps of generated code into the run's directory. Source "
        "files are not copied. It also cuts the sparse dumps of processes that were killed.",
    .groups = OPTIONS_PATHS | OPTIONS_SYMBOLS | OPTIONS_FORMAT,
    .run = run_pack,
};
