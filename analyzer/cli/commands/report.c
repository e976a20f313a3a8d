/* profinj report: the overview, or one table. */
#include "analyzer/analyses/measure/figures.h"
#include "analyzer/base/alloc.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/render/messages.h"
#include "analyzer/views/report/overview.h"
#include "analyzer/views/report/row_table.h"

enum {
    TEXT_ROWS = 30
};

static bool wants_table(const struct arguments *arguments)
{
    return arguments->metric != NOT_GIVEN || arguments->by != NOT_GIVEN ||
           arguments->format != FORMAT_TEXT || arguments->sort != NOT_GIVEN ||
           arguments->top != (uint64_t)NOT_GIVEN || arguments->min_percent >= 0 ||
           arguments->min_samples;
}

static void print_table(const struct profile *profile, const struct rows_options *options,
                        enum format format)
{
    struct rows rows;
    rows_init(profile, profile->metric, options, &rows);
    row_report_print(&(struct row_report){profile, profile->metric, options, &rows}, format,
                     stdout);
    rows_deinit(&rows);
}

static int run_report(struct arguments *arguments)
{
    struct rows_options options = arguments_rows_options(arguments, TEXT_ROWS);
    options.keeps_counted = arguments->top == (uint64_t)NOT_GIVEN;
    options.drops_zeros = options.keeps_counted && arguments->format == FORMAT_TEXT &&
                          (options.by == BY_FUNCTION || options.by == BY_LINE);
    struct query query = arguments_query(arguments);
    query.detail = arguments_detail(arguments);
    if (!wants_table(arguments))
        overview_prepare(&query);
    else if (arguments->metric == METRIC_ALLOC || arguments->metric == METRIC_ALLOCS)
        figures_count_allocations(&query);
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status != STATUS_OK)
        return status;
    AUTO_FREE bool *wrappers = arguments_wrappers(arguments, profile);
    options.skipped = metric_table[profile->metric].is_allocation ? wrappers : NULL;
    if (wants_table(arguments))
        print_table(profile, &options, arguments->format);
    else
        overview_print(profile, wrappers, stdout);
    warnings_print(&profile->warnings);
    return STATUS_OK;
}

const struct command command_report = {
    .name = "report",
    .operands = "[PATH...]",
    .summary = "Show an overview of a run, or one table of it",
    .description =
        "Alone, it gives one screen: the totals, and the top functions and lines for time, heap "
        "and page faults. With --metric, --by, --sort, an option that trims, or a machine format, "
        "it gives one table.\n"
        "Self is a row's own cost, and Total includes what it calls. Sum is Self added up down the "
        "table. Error is half the width of the share's 95% interval.",
    .groups = OPTIONS_PROFILE | OPTIONS_METRIC | OPTIONS_BY | OPTIONS_FORMAT | OPTIONS_TRIM |
              OPTIONS_SORT | OPTIONS_WRAPPERS | OPTIONS_OUTPUT,
    .run = run_report,
};
