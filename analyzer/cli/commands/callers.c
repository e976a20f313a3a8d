/* profinj callers: who calls a function, and what it calls. */
#include "analyzer/base/alloc.h"
#include "analyzer/cli/choose_function.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/calls/call_columns.h"
#include "analyzer/views/calls/callers_callees.h"
#include "analyzer/views/calls/function_summary.h"
#include "analyzer/views/calls/trim.h"
#include "analyzer/views/render/messages.h"

enum {
    TEXT_ROWS = 20
};

static const char *function_name;
static bool no_lines;

struct view {
    struct profile *profile;
    struct function_summary summary;
    struct callers_callees callers_callees;
    struct rows_options trim;
};

static void add_columns(struct table *table, enum metric metric)
{
    table_add_column(table, "relation", NULL, COLUMN_LABEL);
    total_add_columns(table, metric_column_type(metric));
    call_add_columns(table, COLUMN_TEXT);
}

/* Returns the number of rows that were left out. */
static size_t add_rows(struct table *table, const struct view *view, const char *relation,
                       const struct adjacent_call_list *list)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count && count < trim_count(&view->trim, list->count); i++) {
        const struct adjacent_call *adjacent_call = &list->items[i];
        if (!trim_keeps(&view->trim, adjacent_call->total, view->callers_callees.total))
            continue;
        table_add_text(table, relation);
        total_add_cells(table, adjacent_call->total, view->callers_callees.total);
        call_add_cells(table, &adjacent_call->call,
                       symbols_short_name(view->profile->symbols, adjacent_call->call.function));
        count++;
    }
    return list->count - count;
}

static void print_section(const struct view *view, const char *title,
                          const struct adjacent_call_list *list)
{
    AUTO_TABLE struct table table = {.indent = 2};
    add_columns(&table, view->profile->metric);
    size_t hidden = add_rows(&table, view, NULL, list);
    putchar('\n');
    terminal_print_line(stdout, STYLE_BOLD, "%s%s", title, list->count ? "" : ": none sampled");
    if (hidden < list->count)
        table_print_text(&table, stdout);
    if (hidden > 0)
        terminal_print_line(stdout, STYLE_DIM, "  Rows left out: %zu.", hidden);
}

static void print_view(const struct view *view, enum format format)
{
    if (format == FORMAT_TEXT) {
        function_summary_print(&view->summary, view->profile);
        print_section(view, "Callers", &view->callers_callees.callers);
        print_section(view, "Callees", &view->callers_callees.callees);
        return;
    }
    AUTO_TABLE struct table table = {0};
    add_columns(&table, view->profile->metric);
    add_rows(&table, view, "caller", &view->callers_callees.callers);
    add_rows(&table, view, "callee", &view->callers_callees.callees);
    function_summary_print_table(&view->summary, view->profile, &table, format);
}

static int run_callers(struct arguments *arguments)
{
    const char *name = function_name ? function_name : arguments_take_operand(arguments);
    if (!name)
        return usage_error(arguments, "callers needs the name of a function");
    struct query query = arguments_query(arguments);
    query.detail = DETAIL_RANKS;
    AUTO_PROFILE struct profile *profile = NULL;
    struct function_choice choice;
    int status = command_load(arguments, &query, &profile);
    if (status == STATUS_OK)
        status = function_choose(profile, name, &choice);
    if (status != STATUS_OK)
        return status;

    struct view view = {profile, .trim = arguments_rows_options(arguments, TEXT_ROWS)};
    callers_callees_init(&view.callers_callees, profile, &choice, no_lines);
    view.summary = (struct function_summary){choice.function, view.callers_callees.self,
                                             view.callers_callees.total};
    print_view(&view, arguments->format);
    warnings_print(&profile->warnings);
    callers_callees_deinit(&view.callers_callees);
    return STATUS_OK;
}

const struct command command_callers = {
    .name = "callers",
    .operands = "FUNCTION [PATH...]",
    .summary = "Show who calls a function, and what it calls",
    .description = "Shares are of the function's own total. " FUNCTION_CHOICE_HELP,
    .groups = OPTIONS_PROFILE | OPTIONS_METRIC | OPTIONS_FORMAT | OPTIONS_TRIM | OPTIONS_OUTPUT,
    .options =
        (const struct option_spec[]){
            {"function", "FUNCTION", "The function, so that every operand is a path", OPTION_TEXT,
             .target = &function_name},
            {"no-lines", NULL, "Merge the calls of a function from different lines", OPTION_FLAG,
             .target = &no_lines},
            {0},
        },
    .run = run_callers,
};
