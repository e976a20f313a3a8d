#include "analyzer/views/report/row_keys.h"

#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"

enum field {
    FIELD_THREAD,
    FIELD_TID,
    FIELD_PROCESS,
    FIELD_PID,
    FIELD_RANK,
    FIELD_HOST,
    FIELD_COMMAND,
    FIELD_PROGRAM,
    FIELD_REGION,
    FIELD_LINE_PLACE,
    FIELD_FUNCTION,
    FIELD_FUNCTION_PLACE,
    FIELD_MODULE,
    FIELD_FILE,
    FIELD_LINE,
    FIELD_COUNT,
};

#define KEY(by) (1U << (by))
#define CODE_KEYS (KEY(BY_FUNCTION) | KEY(BY_LINE))
#define TASK_KEYS (KEY(BY_THREAD) | KEY(BY_PROCESS))

static const struct {
    struct column column;
    unsigned text_keys; /* the keys for which text shows it */
    unsigned data_keys; /* the same for JSON and CSV */
} fields[FIELD_COUNT] = {
    [FIELD_THREAD] = {{"thread", "Thread", .type = COLUMN_TEXT}, KEY(BY_THREAD), KEY(BY_THREAD)},
    [FIELD_TID] = {{"tid", "TID", .type = COLUMN_ID}, KEY(BY_THREAD), KEY(BY_THREAD)},
    [FIELD_PROCESS] = {{"process", "Process", .type = COLUMN_TEXT}, TASK_KEYS, TASK_KEYS},
    [FIELD_PID] = {{"pid", "PID", .type = COLUMN_ID}, TASK_KEYS, TASK_KEYS},
    [FIELD_RANK] = {{"rank", "Rank", COLUMN_ID, .optional = true}, TASK_KEYS, TASK_KEYS},
    [FIELD_HOST] = {{"host", "Host", .type = COLUMN_TEXT}, KEY(BY_HOST), TASK_KEYS | KEY(BY_HOST)},
    [FIELD_COMMAND] = {{"command", "Command", COLUMN_PROSE, .optional = true},
                       KEY(BY_PROCESS),
                       KEY(BY_PROCESS)},
    [FIELD_PROGRAM] = {{"program", "Program", .type = COLUMN_TEXT},
                       KEY(BY_PROGRAM),
                       KEY(BY_PROGRAM)},
    [FIELD_REGION] = {{"region", "Region", .type = COLUMN_TEXT}, KEY(BY_REGION), KEY(BY_REGION)},
    [FIELD_LINE_PLACE] = {{NULL, "Line", .type = COLUMN_PATH}, KEY(BY_LINE), 0},
    [FIELD_FUNCTION] = {{"function", "Function", .type = COLUMN_TEXT}, CODE_KEYS, CODE_KEYS},
    [FIELD_FUNCTION_PLACE] = {{NULL, "Where", COLUMN_PATH, .spare = true}, KEY(BY_FUNCTION), 0},
    [FIELD_MODULE] = {{"module", "Module", .type = COLUMN_TEXT},
                      KEY(BY_MODULE),
                      CODE_KEYS | KEY(BY_FILE) | KEY(BY_MODULE)},
    [FIELD_FILE] = {{"file", "File", .type = COLUMN_PATH}, KEY(BY_FILE), CODE_KEYS | KEY(BY_FILE)},
    [FIELD_LINE] = {{"line", NULL, .type = COLUMN_ID}, 0, CODE_KEYS},
};

static bool is_shown(enum field field, enum row_key by, enum format format)
{
    if (format == FORMAT_TEXT)
        return fields[field].text_keys & KEY(by);
    return fields[field].data_keys & KEY(by) ||
           (format == FORMAT_JSON && fields[field].data_keys & KEY(BY_LINE));
}

void row_keys_add_columns(struct table *table, enum row_key by, enum format format)
{
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        if (!is_shown(field, by, format))
            continue;
        struct column *column = table_add_column(table, NULL, NULL, COLUMN_TEXT);
        *column = fields[field].column;
        column->spare |= by == BY_THREAD && field > FIELD_TID;
    }
}

char *row_place(const struct row *row)
{
    if (row->file && row->line)
        return xasprintf("%s:%u", path_base(row->file), row->line);
    if (row->file)
        return xstrdup(path_base(row->file));
    return row->module ? xstrdup(row->module->name) : NULL;
}

/* A short name may end in the place of its definition, which only confuses beside a line. */
static size_t length_without_place(const char *name, const struct function *function)
{
    if (!function->file)
        return strlen(name);
    AUTO_FREE char *place = xasprintf(" (%s:%u)", path_base(function->file), function->line);
    const char *found = strstr(name, place);
    return found && strcmp(found, place) == 0 ? (size_t)(found - name) : strlen(name);
}

void table_add_function(struct table *table, const struct profile *profile, const struct row *row,
                        enum row_key by)
{
    const char *name = symbols_short_name(profile->symbols, row->function);
    int length = (int)(by == BY_LINE && row->line ? length_without_place(name, row->function)
                                                  : strlen(name));
    if (row->has_namesake && row->module)
        table_add_textf(table, "%.*s (%s)", length, name, row->module->name);
    else
        table_add_textf(table, "%.*s", length, name);
}

static void add_id(struct table *table, bool is_known, double id)
{
    table_add_number(table, is_known ? id : NAN);
}

static void add_task_cell(struct table *table, enum field field, enum format format,
                          const struct row *row)
{
    const struct dump_header *header = &row->process->dump->header;
    if (field == FIELD_THREAD)
        table_add_text(table, row->thread->name);
    else if (field == FIELD_TID)
        add_id(table, row->thread->facts->tid, row->thread->facts->tid);
    else if (field == FIELD_PROGRAM || (field == FIELD_PROCESS && format == FORMAT_TEXT))
        table_add_text(table, row->process->program);
    else if (field == FIELD_PROCESS)
        table_add_text(table, row->process->name);
    else if (field == FIELD_PID)
        table_add_number(table, header->pid);
    else if (field == FIELD_RANK)
        add_id(table, header->rank >= 0, header->rank);
    else
        table_add_text(table, field == FIELD_HOST ? header->host : row->process->command);
}

/* A label stands in the column of the key, so that no row is blank. */
static void add_code_cell(struct table *table, const struct profile *profile, enum field field,
                          enum row_key by, enum format format, const struct row *row)
{
    const char *label = row->is_label ? row->function->name : NULL;
    const char *module = row->module ? row->module->name : NULL;
    bool is_text = format == FORMAT_TEXT;
    if (field == FIELD_LINE) {
        add_id(table, row->line, row->line);
    } else if (field == FIELD_MODULE) {
        table_add_text(table, label && by == BY_MODULE ? label : module);
    } else if (field == FIELD_FILE && is_text && !row->file && module) {
        table_add_textf(table, "(no source) %s", module);
    } else if (field == FIELD_FILE) {
        table_add_text(table, label && by == BY_FILE ? label : row->file);
    } else if (field != FIELD_FUNCTION) {
        /* A system library's name says more than that of its source file. */
        AUTO_FREE char *place = row_place(row);
        table_add_text(table,
                       by == BY_FUNCTION && module && row->module->is_system ? module : place);
    } else if (row->function && is_text) {
        table_add_function(table, profile, row, by);
    } else {
        table_add_text(table, row->function ? row->function->name : NULL);
    }
}

void row_keys_add_cells(struct table *table, const struct profile *profile, enum row_key by,
                        enum format format, const struct row *row)
{
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        if (!is_shown(field, by, format))
            continue;
        if (field < FIELD_REGION)
            add_task_cell(table, field, format, row);
        else if (field == FIELD_REGION)
            table_add_text(table, row->region->name);
        else
            add_code_cell(table, profile, field, by, format, row);
    }
}

void row_print_user_code_hint(FILE *out)
{
    terminal_print_line(out, STYLE_DIM,
                        "--user-code shows the lines of your own code that led here");
}
