/* profinj tree: the call tree, top down or inverted. */
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/calls/call_columns.h"
#include "analyzer/views/calls/outline.h"
#include "analyzer/views/render/messages.h"
#include "analyzer/views/report/row_table.h"

/* What text leaves out, unless an option trims the tree. */
static const double default_min_percent = 0.5;

static struct call_path_options shape;
static uint64_t max_depth;

struct branches {
    const char *fork;
    const char *last_fork;
    const char *passing;
};

/* The lines that lead to a row. `is_open` says, for each indent, whether a sibling is to come. */
static char *draw_branches(const struct outline_row *row, bool *is_open)
{
    static const struct branches unicode = {"├ ", "└ ", "│ "};
    static const struct branches ascii = {"+ ", "` ", "| "};
    const struct branches *branches = terminal_has_unicode() ? &unicode : &ascii;
    char *drawing = xcalloc(row->indent + 1, strlen(unicode.fork));
    char *end = drawing;
    if (row->is_fork)
        is_open[row->indent] = !row->is_last;
    for (uint32_t level = 1; level <= row->indent; level++) {
        if (row->is_fork && level == row->indent)
            end = stpcpy(end, row->is_last ? branches->last_fork : branches->fork);
        else
            end = stpcpy(end, is_open[level] ? branches->passing : "  ");
    }
    return drawing;
}

static void add_columns(struct table *table, enum metric metric)
{
    table_add_column(table, "id", NULL, COLUMN_ID);
    table_add_column(table, "parent", NULL, COLUMN_ID);
    table_add_column(table, "depth", NULL, COLUMN_ID);
    total_add_columns(table, metric_column_type(metric));
    table_add_column(table, "self", shape.inverted ? NULL : "Self", metric_column_type(metric))
        ->spare = true;
    call_add_columns(table, COLUMN_PROSE);
    table_add_column(table, "recursive", NULL, COLUMN_BOOL);
    table_add_column(table, "inferred", NULL, COLUMN_BOOL);
}

static void add_rows(struct table *table, struct symbols *symbols, const struct call_tree *tree,
                     const struct outline *outline, enum format format)
{
    AUTO_FREE bool *is_open = xcalloc(outline->count + 1, sizeof(*is_open));
    for (size_t i = 0; i < outline->count; i++) {
        const struct outline_row *row = &outline->rows[i];
        const struct call_node *node = &tree->nodes[row->node];
        const struct call *call = call_tree_call(tree, row->node);
        table_add_number(table, (double)(i + 1));
        row->parent ? table_add_number(table, row->parent) : table_add_null(table);
        table_add_number(table, node->depth);
        total_add_cells(table, node->total, tree->nodes[0].total);
        table_add_number(table, node->self.value)->text = node->self.value ? NULL : xstrdup("");
        AUTO_FREE char *label = NULL;
        if (format == FORMAT_TEXT) {
            AUTO_FREE char *branches = draw_branches(row, is_open);
            label = xasprintf("%s%s%s%s", branches, symbols_short_name(symbols, call->function),
                              node->is_recursive ? " (recursive)" : "",
                              call->is_inferred ? " (inferred)" : "");
        }
        call_add_cells(table, call, label);
        table_add_number(table, node->is_recursive);
        table_add_number(table, call->is_inferred);
    }
}

static bool trims_by_default(const struct arguments *arguments)
{
    return arguments->format == FORMAT_TEXT && arguments->min_samples == 0 &&
           arguments->min_percent == NOT_GIVEN && arguments->top == (uint64_t)NOT_GIVEN;
}

static void print_text(const struct arguments *arguments, const struct profile *profile,
                       const struct table *table, size_t untrimmed_count)
{
    struct weight total = profile->series[profile->metric].total;
    terminal_print_line(stdout, STYLE_BOLD, "%s: %s in %s sample%s, %s",
                        metric_table[profile->metric].title,
                        metric_readable_total(profile, profile->metric).text,
                        readable_count((double)total.samples).text, total.samples == 1 ? "" : "s",
                        shape.inverted ? "inverted: callers are below" : "top down");
    size_t count = table_row_count(table);
    if (count > 0) {
        putchar('\n');
        table_print_text(table, stdout);
    }
    if (count < untrimmed_count)
        terminal_print_line(stdout, STYLE_DIM, "%zu of %zu rows%s", count, untrimmed_count,
                            trims_by_default(arguments) && !max_depth ? "; --top 0 shows all" : "");
}

static void print_json(const struct profile *profile, const struct table *table)
{
    struct json json = {.out = stdout};
    json_begin_object(&json, NULL);
    metric_write_json(profile, profile->metric, &json);
    json_bool(&json, "inverted", shape.inverted);
    table_write_json(table, &json, "rows");
    warnings_write_json(&profile->warnings, &json);
    json_end_object(&json);
}

static void print_tree(const struct arguments *arguments, const struct profile *profile)
{
    struct call_tree_options options = {shape, arguments_rows_options(arguments, SIZE_MAX),
                                        max_depth};
    if (trims_by_default(arguments))
        options.trim.min_percent = default_min_percent;
    struct call_tree tree;
    call_tree_init(&tree, profile, profile->metric, &options);
    struct outline outline;
    outline_init(&outline, &tree, &options.trim);
    AUTO_TABLE struct table table = {0};
    add_columns(&table, profile->metric);
    add_rows(&table, profile->symbols, &tree, &outline, arguments->format);
    if (arguments->format == FORMAT_JSON)
        print_json(profile, &table);
    else if (arguments->format == FORMAT_CSV)
        table_print_csv(&table, stdout);
    else
        print_text(arguments, profile, &table, tree.untrimmed_count);
    outline_deinit(&outline);
    call_tree_deinit(&tree);
}

static int run_tree(struct arguments *arguments)
{
    struct query query = arguments_query(arguments);
    query.detail = shape.under_creator ? DETAIL_THREADS : DETAIL_RANKS;
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status != STATUS_OK)
        return status;
    print_tree(arguments, profile);
    warnings_print(&profile->warnings);
    return STATUS_OK;
}

const struct command command_tree = {
    .name = "tree",
    .operands = "[PATH...]",
    .summary = "Show the call tree, top down or inverted",
    .description = "A row is a function, called from one line. It is indented only where the tree "
                   "forks, so a row with no branch before it is the only child of the row above. "
                   "Text leaves out rows under 0.5%, unless an option trims the tree.",
    .groups = OPTIONS_PROFILE | OPTIONS_METRIC | OPTIONS_FORMAT | OPTIONS_TRIM | OPTIONS_OUTPUT,
    .options =
        (const struct option_spec[]){
            {"inverted", NULL, "Start where the samples fell, and branch to the callers",
             OPTION_FLAG, .target = &shape.inverted},
            {"depth", "N", "Show at most N levels; 0 shows all", OPTION_COUNT, &max_depth,
             .letter = 'd'},
            {"under-creator", NULL, "Show each thread under the stack that created it", OPTION_FLAG,
             .target = &shape.under_creator},
            {"no-lines", NULL, "Merge the calls of a function from different lines", OPTION_FLAG,
             .target = &shape.no_lines},
            {"no-fold", NULL, "Show every level of a recursion", OPTION_FLAG,
             .target = &shape.no_fold},
            {0},
        },
    .run = run_tree,
};
