/* profinj faults: page faults, as pairs of the line that touched and the site that owns. */
#include <math.h>

#include "analyzer/analyses/memory/fault_owners.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/render/messages.h"
#include "analyzer/views/report/memory_notes.h"
#include "analyzer/views/report/row_keys.h"
#include "analyzer/views/report/row_table.h"

enum {
    TEXT_ROWS = 20,
    NOTABLE_MAJOR_FAULTS = 50,
};

/* Smaller rows are mostly the noise of sampling, so text leaves them out unless it is asked. */
static const double text_min_percent = 0.5;

struct fault_report {
    const struct profile *profile;
    enum row_key by;
    struct table table;
    struct pair_weight sum;
    size_t left_out;
    bool has_user_caller; /* the first row is in system code that the user's code called */
};

static const struct column figure_columns[] = {
    {"faults", NULL, .type = COLUMN_COUNT},
    {"error", NULL, .type = COLUMN_COUNT},
    {"share", "Share", COLUMN_SHARE, .heat = true},
    {NULL, "Error", COLUMN_SHARE, .optional = true},
    {"minor", "Minor", COLUMN_COUNT, .spare = true},
    {"major", "Major", COLUMN_COUNT, .spare = true},
    {"kernel", NULL, .type = COLUMN_COUNT},
    {"inferred", NULL, .type = COLUMN_COUNT},
    {"samples", NULL, .type = COLUMN_COUNT},
    /* Each of the two places fills six columns. */
    {NULL, "Touched by", .type = COLUMN_TEXT},
    {NULL, "Function", COLUMN_TEXT, .optional = true},
    {"function", NULL, .type = COLUMN_TEXT},
    {"module", NULL, .type = COLUMN_TEXT},
    {"file", NULL, .type = COLUMN_PATH},
    {"line", NULL, .type = COLUMN_ID},
    {NULL, "Owner", .type = COLUMN_TEXT},
    {NULL, "Function", COLUMN_TEXT, .optional = true},
    {"owner_function", NULL, .type = COLUMN_TEXT},
    {"owner_module", NULL, .type = COLUMN_TEXT},
    {"owner_file", NULL, .type = COLUMN_PATH},
    {"owner_line", NULL, .type = COLUMN_ID},
    {"owner_detail", NULL, .type = COLUMN_TEXT},
    {NULL, "Note", .type = COLUMN_PROSE},
};

static void add_place(struct fault_report *report, enum node_id node)
{
    const struct frame *frame = report->profile->nodes[node].frame;
    const struct frame start = {frame->function, frame->function->file,
                                .line = frame->function->line};
    if (report->by == BY_FUNCTION)
        frame = &start;
    bool is_code = report->profile->nodes[node].kind == NODE_CODE;
    const struct module *module = is_code ? frame->function->module : NULL;
    const char *name = symbols_short_name(report->profile->symbols, frame->function);
    bool has_line = frame->file && report->by == BY_LINE;
    AUTO_FREE char *place = row_place(&(struct row){.file = frame->file, .line = frame->line});
    table_add_text(&report->table, has_line ? place : name);
    table_add_text(&report->table, has_line ? name : NULL);
    table_add_text(&report->table, frame->function->name);
    table_add_text(&report->table, module ? module->name : NULL);
    table_add_text(&report->table, frame->file);
    table_add_number(&report->table, frame->line ? (double)frame->line : NAN);
}

static void add_note(struct table *table, const struct stack_pair *pair)
{
    double half = pair->weight.total.value / 2;
    const char *words[] = {pair->weight.inferred > half ? "inferred" : NULL, pair->detail,
                           pair->weight.kernel > half ? "in a system call" : NULL};
    AUTO_FREE char *note = xstrdup("");
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        AUTO_FREE char *start = note;
        note = xasprintf("%s%s%s", start, *start && words[i] ? ", " : "", words[i] ? words[i] : "");
    }
    table_add_text(table, note)->style = STYLE_DIM;
}

static void add_row(struct fault_report *report, const struct stack_pair *pair)
{
    struct table *table = &report->table;
    struct weight faults = pair->weight.total, total = report->sum.total;
    table_add_number(table, faults.value);
    table_add_number(table, weight_error(faults));
    table_add_number(table, faults.value / total.value);
    table_add_share_error(table, faults, total);
    table_add_number(table, faults.value - pair->weight.major);
    table_add_number(table, pair->weight.major);
    table_add_number(table, pair->weight.kernel);
    table_add_number(table, pair->weight.inferred);
    table_add_number(table, (double)faults.samples);
    add_place(report, pair->accessor);
    add_place(report, pair->owner);
    table_add_text(table, pair->detail);
    add_note(table, pair);
}

/* Major faults cost far more, so a large share of them keeps a row too. */
static bool is_large_enough(const struct pair_weight *part, const struct pair_weight *sum,
                            double percent)
{
    return 100 * part->total.value >= percent * sum->total.value ||
           (part->major >= NOTABLE_MAJOR_FAULTS && 100 * part->major >= percent * sum->major);
}

static bool has_user_caller(const struct profile *profile, const struct stack_pair *pair)
{
    return profile_user_leaf(profile, pair->accessor) != pair->accessor ||
           profile_user_leaf(profile, pair->owner) != pair->owner;
}

static void fill_table(struct fault_report *report, const struct rows_options *options)
{
    for (size_t i = 0; i < ARRAY_LENGTH(figure_columns); i++)
        *table_add_column(&report->table, NULL, NULL, COLUMN_TEXT) = figure_columns[i];
    size_t count;
    AUTO_FREE struct stack_pair *pairs = fault_pairs(report->profile, report->by, false, &count);
    for (size_t i = 0; i < count; i++)
        pair_weight_add(&report->sum, &pairs[i].weight);
    for (size_t i = 0; i < count; i++) {
        struct weight faults = pairs[i].weight.total;
        if ((!options->top || table_row_count(&report->table) < options->top) &&
            is_large_enough(&pairs[i].weight, &report->sum, options->min_percent) &&
            faults.samples >= options->min_samples)
            add_row(report, &pairs[i]);
        else
            report->left_out++;
    }
    report->has_user_caller = count && has_user_caller(report->profile, &pairs[0]);
}

static void print_text(const struct fault_report *report, const struct fault_method *method)
{
    terminal_print_line(stdout, STYLE_BOLD, "%s page faults: %s minor, %s major",
                        readable_count(report->sum.total.value).text,
                        readable_count(report->sum.total.value - report->sum.major).text,
                        readable_count(report->sum.major).text);
    text_print_wrapped(stdout, method->text, 0, terminal_prose_width(stdout));
    if (table_row_count(&report->table)) {
        putchar('\n');
        table_print_text(&report->table, stdout);
    }
    if (report->left_out)
        terminal_print_line(stdout, STYLE_DIM, "%zu more; --top 0 shows all", report->left_out);
    if (report->has_user_caller)
        row_print_user_code_hint(stdout);
}

static void print_json(const struct fault_report *report, const struct fault_method *method)
{
    struct json json = {.out = stdout};
    json_begin_object(&json, NULL);
    json_number(&json, "total", rint(report->sum.total.value));
    json_number(&json, "minor", rint(report->sum.total.value - report->sum.major));
    json_number(&json, "major", rint(report->sum.major));
    json_string(&json, "method", method->name);
    json_string(&json, "method_text", method->text);
    table_write_json(&report->table, &json, "rows");
    warnings_write_json(&report->profile->warnings, &json);
    json_end_object(&json);
}

static int run_faults(struct arguments *arguments)
{
    enum row_key by = arguments->by == NOT_GIVEN ? BY_LINE : arguments->by;
    if (by != BY_LINE && by != BY_FUNCTION)
        return usage_error(
            arguments,
            "--by: pairs go by line or function; for %s use profinj report --metric faults",
            row_key_names[by]);
    struct query query = arguments_query(arguments);
    query.required = METRIC_BIT(METRIC_FAULTS);
    query.metrics = 0;
    query.detail = DETAIL_RANKS;
    query_add_observer(&query, &fault_owners_observer);
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status != STATUS_OK)
        return status;
    if (!(profile->recorded & METRIC_BIT(METRIC_FAULT_OWNERS)))
        warnings_add(&profile->warnings, "no-owners",
                     "the heap was not recorded, so most owners are unknown; record with %s",
                     metric_table[METRIC_FAULT_OWNERS].setting);

    struct fault_report report = {.profile = profile, .by = by};
    struct rows_options options = arguments_rows_options(arguments, TEXT_ROWS);
    if (arguments->top == (uint64_t)NOT_GIVEN && arguments->min_percent == NOT_GIVEN &&
        arguments->format == FORMAT_TEXT)
        options.min_percent = text_min_percent;
    fill_table(&report, &options);
    struct fault_method method = fault_method(profile);
    if (arguments->format == FORMAT_JSON)
        print_json(&report, &method);
    else if (arguments->format == FORMAT_CSV)
        table_print_csv(&report.table, stdout);
    else
        print_text(&report, &method);
    free(method.text);
    table_deinit(&report.table);
    warnings_print(&profile->warnings);
    return STATUS_OK;
}

const struct command command_faults = {
    .name = "faults",
    .operands = "[PATH...]",
    .summary = "Show page faults by the code that touched and the site that owns",
    .description =
        "Each row is a line that touched new pages, and the line that allocated or mapped them. "
        "Other owners are named in brackets. A row is marked as inferred where its owner comes "
        "from a neighbouring block or from the time, and not from the fault's own address.",
    .groups = OPTIONS_PROFILE | OPTIONS_BY | OPTIONS_FORMAT | OPTIONS_TRIM | OPTIONS_OUTPUT,
    .run = run_faults,
};
