/* profinj jit: time in a JIT compiler and in the code that it made. */
#include <math.h>
#include <string.h>

#include "analyzer/analyses/measure/compilation.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/render/messages.h"

enum {
    TEXT_ROWS = 20
};

enum order {
    BY_COMPILING,
    BY_RUNNING,
    BY_APPEARANCE,
    BY_VERSIONS,
    BY_SIZE,
    BY_SELF,
    BY_TOTAL,
};

static const struct {
    const char *key;
    const char *title;
} parts[JIT_PART_COUNT] = {
    [JIT_COMPILER] = {"compiler_ns", "Compiler"},
    [JIT_GENERATED] = {"generated_ns", "Generated code"},
    [JIT_REST] = {"rest_ns", "The rest"},
};

static int order = BY_COMPILING;
static const char *compiler_pattern;

static const char *order_name(size_t index)
{
    static const char *const names[] = {"compile", "run",  "first", "versions",
                                        "size",    "self", "total", NULL};
    return names[index];
}

static double sort_key(const struct generated_function *row)
{
    const double keys[] = {row->compiling.value,
                           row->running.value,
                           isnan(row->first_ns) ? -INFINITY : -row->first_ns,
                           (double)row->versions,
                           (double)row->size,
                           row->self.value,
                           row->running.value};
    return keys[order];
}

static int compare_rows(const void *left, const void *right)
{
    const struct generated_function *a = left;
    const struct generated_function *b = right;
    if (sort_key(a) != sort_key(b))
        return sort_key(a) < sort_key(b) ? 1 : -1;
    if (a->running.value != b->running.value)
        return a->running.value < b->running.value ? 1 : -1;
    return strcmp(a->function->name, b->function->name);
}

static void add_columns(struct table *table)
{
    table_add_column(table, "compile_estimate_ns", "Compile (estimate)", COLUMN_NS);
    table_add_column(table, "compile_samples", NULL, COLUMN_COUNT);
    table_add_column(table, "run_ns", "Run", COLUMN_NS);
    table_add_column(table, "self_ns", "Self", COLUMN_NS)->optional = true;
    table_add_column(table, "first_ns", "First seen", COLUMN_NS)->spare = true;
    table_add_column(table, "versions", "Versions", COLUMN_COUNT)->spare = true;
    table_add_column(table, "size", "Size", COLUMN_BYTES)->spare = true;
    table_add_column(table, "function", "Function", COLUMN_TEXT);
    table_add_column(table, NULL, "Defined at", COLUMN_TEXT)->optional = true;
    table_add_column(table, "file", NULL, COLUMN_PATH);
    table_add_column(table, "line", NULL, COLUMN_ID);
}

static void add_row(struct table *table, const struct generated_function *row)
{
    bool has_time = !isnan(row->first_ns);
    table_add_number(table, has_time ? row->compiling.value : NAN);
    table_add_number(table, has_time ? (double)row->compiling.samples : NAN);
    table_add_number(table, row->running.value);
    table_add_number(table, row->self.value);
    table_add_number(table, row->first_ns);
    table_add_number(table, (double)row->versions);
    table_add_number(table, (double)row->size);
    table_add_text(table, row->function->name);
    const struct function *function = row->function;
    AUTO_FREE char *place = function->file && function->line
                                ? xasprintf("%s:%u", path_base(function->file), function->line)
                                : NULL;
    table_add_text(table, place);
    table_add_text(table, row->function->file);
    table_add_number(table, row->function->line ? (double)row->function->line : NAN);
}

static void warn(struct profile *profile, const struct compilation *compilation)
{
    struct warnings *warnings = &profile->warnings;
    bool has_times = false;
    for (size_t i = 0; i < compilation->count; i++)
        has_times |= !isnan(compilation->functions[i].first_ns);
    if (!compilation->count)
        warnings_add(
            warnings, "no-generated-code", "the run names no generated code; %s",
            dump_setting(profile_first_process(profile)->dump, "JIT")
                ? "the program has no JIT compiler, or one that writes no perf map or jitdump"
                : "record it with: profinj record --jit");
    else if (!has_times)
        warnings_add(warnings, "no-load-times",
                     "a perf map does not say when code was loaded, so compile times cannot be "
                     "estimated; have the runtime write a jitdump");
    else if (!compilation->parts[JIT_COMPILER].samples)
        warnings_add(warnings, "no-compiler",
                     "no sample fell in a known compiler; name its functions with --compiler");
}

static void print_text(const struct profile *profile, const struct compilation *compilation,
                       const struct table *table)
{
    double total = profile->series[METRIC_CPU].total.value;
    AUTO_TABLE struct table split = {.headless = true};
    table_add_column(&split, NULL, "Part", COLUMN_LABEL);
    table_add_column(&split, NULL, "CPU", COLUMN_NS);
    table_add_column(&split, NULL, "Share", COLUMN_SHARE);
    for (size_t i = 0; i < JIT_PART_COUNT; i++) {
        table_add_text(&split, parts[i].title);
        table_add_number(&split, compilation->parts[i].value);
        table_add_number(&split, compilation->parts[i].value / total);
    }
    table_print_text(&split, stdout);
    if (!compilation->count)
        return;
    putchar('\n');
    table_print_text(table, stdout);
    if (table_row_count(table) < compilation->count)
        terminal_print_line(
            stdout, STYLE_PLAIN, "%s more functions; --top 0 shows all.",
            readable_count((double)(compilation->count - table_row_count(table))).text);
    putchar('\n');
    terminal_print_line(
        stdout, STYLE_PLAIN,
        "Compile is an estimate: its thread's samples in the compiler before the code was "
        "loaded.");
    if (compilation->unassigned.samples)
        terminal_print_line(stdout, STYLE_PLAIN,
                            "%s in the compiler was followed by no code on its thread.",
                            readable_ns(compilation->unassigned.value).text);
}

static void print_json(const struct profile *profile, const struct compilation *compilation,
                       const struct table *table)
{
    struct json json = {.out = stdout};
    json_begin_object(&json, NULL);
    json_number(&json, "total_ns", rint(profile->series[METRIC_CPU].total.value));
    for (size_t i = 0; i < JIT_PART_COUNT; i++)
        json_number(&json, parts[i].key, rint(compilation->parts[i].value));
    json_number(&json, "unassigned_compiler_ns", rint(compilation->unassigned.value));
    table_write_json(table, &json, "rows");
    warnings_write_json(&profile->warnings, &json);
    json_end_object(&json);
}

static void print(const struct arguments *arguments, struct profile *profile,
                  const struct compiler_code *compiler)
{
    struct compilation compilation = compilation_of(profile, compiler);
    if (compilation.count)
        qsort(compilation.functions, compilation.count, sizeof *compilation.functions,
              compare_rows);
    warn(profile, &compilation);
    double least = arguments->min_percent / 100 * profile->series[METRIC_CPU].total.value;
    size_t limit = arguments_row_limit(arguments, TEXT_ROWS);
    AUTO_TABLE struct table table = {0};
    add_columns(&table);
    for (size_t i = 0; i < compilation.count && table_row_count(&table) < limit; i++) {
        const struct generated_function *row = &compilation.functions[i];
        if (row->compiling.value + row->running.value >= least &&
            row->compiling.samples + row->running.samples >= arguments->min_samples)
            add_row(&table, row);
    }
    if (arguments->format == FORMAT_JSON)
        print_json(profile, &compilation, &table);
    else if (arguments->format == FORMAT_CSV)
        table_print_csv(&table, stdout);
    else
        print_text(profile, &compilation, &table);
    warnings_print(&profile->warnings);
    free(compilation.functions);
}

static int run_jit(struct arguments *arguments)
{
    struct compiler_code compiler;
    if (!compiler_code_init(&compiler, compiler_pattern))
        return usage_error(arguments, "--compiler: '%s' is not an extended regular expression",
                           compiler_pattern);
    struct query query = arguments_query(arguments);
    query.metrics = 0;
    query.required = METRIC_BIT(METRIC_CPU);
    query.bucket_ns = 1;
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status == STATUS_OK)
        print(arguments, profile, &compiler);
    compiler_code_deinit(&compiler);
    return status;
}

const struct command command_jit = {
    .name = "jit",
    .operands = "[PATH...]",
    .summary = "Show the time in a JIT compiler and in each function that it made",
    .description = "Record with 'profinj record --jit'. Self is the time in a function's own "
                   "instructions; Run adds the runtime's and libraries' code that it called.",
    .groups = OPTIONS_PATHS | OPTIONS_FORMAT | OPTIONS_TRIM | OPTIONS_FILTER | OPTIONS_SYMBOLS |
              OPTIONS_OUTPUT,
    .options =
        (const struct option_spec[]){
            {"sort", "KEY", "Order the functions by this", OPTION_CHOICE, .target = &order,
             .choice = order_name},
            {"compiler", "RE", "The functions or libraries that are the compiler", OPTION_TEXT,
             .target = &compiler_pattern},
            {0},
        },
    .run = run_jit,
};
