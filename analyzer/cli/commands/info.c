/* profinj info: what a run holds, and how far to trust it. */
#include "analyzer/views/report/info.h"
#include "analyzer/base/alloc.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/render/messages.h"

enum {
    TEXT_ROWS = 100
};

static uint64_t top = NOT_GIVEN;

/* Each has one of the two functions. Text leaves out an empty list, unless it has `when_empty`. */
static const struct part {
    const char *key;
    const char *title;
    void (*facts)(const struct profile *profile, struct table *table);
    size_t (*list)(const struct profile *profile, size_t limit, struct table *table);
    const char *when_empty;
} parts[] = {
    {"run", "Run", .facts = info_run},
    {"settings", "Settings", .facts = info_settings},
    {"processes", "Processes", .list = info_processes},
    {"threads", "Threads, with the CPU samples expected and taken", .list = info_threads},
    {"modules", "Modules", .list = info_modules},
    {"sampling", "Sampling", .facts = info_sampling},
    {"breaks", "Where stacks broke off", .list = info_breaks},
    {"dropped", "Dropped", .list = info_losses, .when_empty = "nothing"},
    {"messages", "What the library said", .list = info_messages},
};

/* Prints a table of one row transposed, with a line for each column. */
static void print_facts(const struct table *facts)
{
    AUTO_TABLE struct table lines = {.headless = true, .indent = 2};
    table_add_column(&lines, NULL, "Fact", COLUMN_LABEL);
    table_add_column(&lines, NULL, "Value", COLUMN_NOTE);
    for (size_t i = 0; i < facts->column_count; i++) {
        const struct column *column = &facts->columns[i];
        const struct cell *cell = &facts->cells[i];
        if (!column->title)
            continue;
        table_add_text(&lines, column->title);
        table_add_text(&lines,
                       cell->text ? cell->text : readable_as(column->type, cell->number).text);
    }
    table_print_text(&lines, stdout);
}

static void print_part(const struct profile *profile, const struct part *part, size_t limit)
{
    AUTO_TABLE struct table table = {.indent = 2};
    size_t count = part->list ? part->list(profile, limit, &table) : 1;
    if (count || part->when_empty) {
        fputs(part == parts ? "" : "\n", stdout);
        terminal_print_line(stdout, STYLE_BOLD, "%s", part->title);
    }
    if (part->facts) {
        part->facts(profile, &table);
        print_facts(&table);
    } else if (count) {
        table_print_text(&table, stdout);
    } else if (part->when_empty) {
        printf("  %s\n", part->when_empty);
    }
    if (count > limit)
        terminal_print_line(stdout, STYLE_DIM, "  %zu of %zu; --top 0 shows all", limit, count);
}

static void write_json(const struct profile *profile, size_t limit)
{
    struct json json = {.out = stdout};
    json_begin_object(&json, NULL);
    for (const struct part *part = parts; part < parts + ARRAY_LENGTH(parts); part++) {
        AUTO_TABLE struct table table = {0};
        if (part->facts) {
            part->facts(profile, &table);
            table_write_json_row(&table, 0, &json, part->key);
        } else {
            part->list(profile, limit, &table);
            table_write_json(&table, &json, part->key);
        }
    }
    warnings_write_json(&profile->warnings, &json);
    json_end_object(&json);
}

static void print_threads_csv(const struct profile *profile, size_t limit)
{
    AUTO_TABLE struct table table = {0};
    info_threads(profile, limit, &table);
    table_print_csv(&table, stdout);
}

static int run_info(struct arguments *arguments)
{
    struct query query = arguments_query(arguments);
    query.detail = DETAIL_RANKS;
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status != STATUS_OK)
        return status;
    arguments->top = top;
    size_t limit = arguments_row_limit(arguments, TEXT_ROWS);
    if (arguments->format == FORMAT_JSON)
        write_json(profile, limit);
    else if (arguments->format == FORMAT_CSV)
        print_threads_csv(profile, limit);
    for (size_t i = 0; arguments->format == FORMAT_TEXT && i < ARRAY_LENGTH(parts); i++)
        print_part(profile, &parts[i], limit);
    warnings_print(&profile->warnings);
    return STATUS_OK;
}

const struct command command_info = {
    .name = "info",
    .operands = "[PATH...]",
    .summary = "Show processes, threads, modules, settings, and how far to trust the profile",
    .description = "--pid and --thread choose what is listed. The warnings are those of --metric. "
                   "CSV has the threads alone.",
    .groups = OPTIONS_PATHS | OPTIONS_METRIC | OPTIONS_FILTER | OPTIONS_SYMBOLS | OPTIONS_FORMAT |
              OPTIONS_OUTPUT,
    .options =
        (const struct option_spec[]){
            {"top", "N",
             "Show at most N rows of each list; 0 shows all, as JSON and CSV do by default",
             OPTION_COUNT, &top, .letter = 'n'},
            {0},
        },
    .run = run_info,
};
