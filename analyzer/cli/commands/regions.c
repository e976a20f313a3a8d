/* profinj regions: the times of the regions that profinj.h marks, and of profinj_measure(). */
#include <math.h>

#include "analyzer/analyses/measure/caveats.h"
#include "analyzer/analyses/measure/region_rows.h"
#include "analyzer/analyses/measure/regions.h"
#include "analyzer/analyses/measure/slowest_calls.h"
#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/cli/load.h"
#include "analyzer/cli/observers.h"
#include "analyzer/views/render/messages.h"
#include "analyzer/views/report/run_warnings.h"

enum {
    /* Looking into a region's slowest calls reads the run twice more. */
    MOST_EXPLAINED = 3,
    MIN_EXPLAINED_CALLS = 100,
    MIN_SLOW_NS = 500000,
};

static bool as_tree;
static uint64_t top;
static struct text_list names;
static struct text_list pids;
static struct text_list threads;

static const struct {
    struct column column;
    size_t offset;
} figures[] = {
#define FIGURE(field, title, ...)                                        \
    {                                                                    \
        {#field, title, __VA_ARGS__}, offsetof(struct region_row, field) \
    }
    FIGURE(calls, "Calls", .type = COLUMN_COUNT),
    FIGURE(first_ns, "First", COLUMN_FINE_NS, .spare = true),
    FIGURE(min_ns, "Min", COLUMN_FINE_NS, .spare = true),
    FIGURE(median_ns, "Median", .type = COLUMN_FINE_NS),
    FIGURE(spread_ns, "+/-", COLUMN_FINE_NS, .optional = true),
    FIGURE(p99_ns, "P99", COLUMN_FINE_NS, .spare = true),
    FIGURE(max_ns, "Max", COLUMN_FINE_NS, .spare = true),
    FIGURE(total_ns, "Total", .type = COLUMN_FINE_NS),
    FIGURE(overhead_ns, NULL, .type = COLUMN_FINE_NS),
    FIGURE(allocations, "Allocs", COLUMN_COUNT, .optional = true),
    FIGURE(allocated_bytes, "Allocated", COLUMN_BYTES, .optional = true),
    FIGURE(faults, "Faults", COLUMN_COUNT, .optional = true),
#undef FIGURE
};

static void add_columns(struct table *table, const struct counters *counters)
{
    table_add_column(table, "name", NULL, COLUMN_TEXT);
    table_add_column(table, NULL, "Region", COLUMN_TEXT);
    for (size_t i = 0; i < ARRAY_LENGTH(figures); i++)
        *table_add_column(table, NULL, NULL, COLUMN_TEXT) = figures[i].column;
    for (const struct counter *it = counters->items; it < counters->items + counters->count; it++)
        table_add_column(table, it->name, it->name,
                         it->flags & DUMP_COUNTER_NS ? COLUMN_NS : COLUMN_COUNT);
    table_add_column(table, "measurable", NULL, COLUMN_BOOL);
    table_add_column(table, "kind", NULL, COLUMN_LABEL);
    table_add_column(table, "parent", NULL, COLUMN_TEXT);
    table_add_column(table, "depth", NULL, COLUMN_ID);
    table_add_column(table, "slow_function", NULL, COLUMN_TEXT);
    table_add_column(table, "slow_share", NULL, COLUMN_SHARE);
    table_add_column(table, "other_share", NULL, COLUMN_SHARE);
}

static void add_row(struct table *table, const struct region_row *row,
                    const struct slow_cause *cause, const struct counters *counters, bool is_text)
{
    table_add_text(table, row->name);
    table_add_textf(table, "%*s%s", 2 * (int)row->depth, "", row->name);
    for (size_t i = 0; i < ARRAY_LENGTH(figures); i++) {
        struct cell *cell =
            table_add_number(table, *(const double *)((const char *)row + figures[i].offset));
        if (is_text && figures[i].offset == offsetof(struct region_row, median_ns) &&
            !row->is_measurable && row->calls > 0)
            cell->text = xstrdup("too small");
    }
    for (size_t i = 0; i < counters->count; i++) {
        struct cell *cell = table_add_number(table, row->counts[i]);
        if (is_text && counters->items[i].problem)
            cell->text = xstrdup("not available");
    }
    table_add_number(table, row->is_measurable);
    table_add_text(table, row->is_measurement ? "measure" : "region");
    table_add_text(table, row->parent);
    table_add_number(table, row->depth);
    table_add_text(table, cause->function);
    table_add_number(table, cause->function ? cause->share : NAN);
    table_add_number(table, cause->function ? cause->other_share : NAN);
}

static bool has_slow_calls(const struct region_row *row)
{
    return !row->is_measurement && row->calls >= MIN_EXPLAINED_CALLS &&
           row->max_ns >= fmax(2 * row->median_ns, MIN_SLOW_NS);
}

/*
 * Just under P99, which has an error of 0.8%, so that the call at P99 is one of the slowest. And
 * well above the median, or the slowest would be the short calls that a sample has interrupted.
 */
static uint64_t slow_limit_ns(const struct region_row *row)
{
    return (uint64_t)fmax(0.99 * row->p99_ns, row->median_ns + MIN_SLOW_NS);
}

static struct slow_cause explain_slow_calls(struct profile *profile, const struct region_row *row)
{
    struct query query = profile->query;
    bool has_wall = profile->recorded & METRIC_BIT(METRIC_WALL);
    query.metrics = 0;
    query.required = METRIC_BIT(has_wall ? METRIC_WALL : METRIC_CPU);
    query.progress = NULL;
    query.filter.regions = (struct filter_words){&row->name, 1};
    query.filter.calls = FILTER_LATER_CALLS;
    AUTO_FREE char *error = NULL;
    AUTO_PROFILE struct profile *all = load_profile(&query, &error);
    query.filter.slower_than_ns = slow_limit_ns(row);
    AUTO_PROFILE struct profile *slow = all ? load_profile(&query, &error) : NULL;
    if (!slow)
        return (struct slow_cause){0};
    warn_about_preempted_calls(slow, &profile->warnings);
    return slow_cause_find(slow, all);
}

static void print_slow_cause(const struct region_row *row, const struct slow_cause *cause)
{
    AUTO_FREE char *quoted = text_shell_quoted(row->name);
    terminal_print_line(stdout, STYLE_PLAIN,
                        "The slowest calls of %s spent %s in %s; the other calls spent %s there.",
                        quoted, readable_share(cause->share).text, cause->function,
                        readable_share(cause->other_share).text);
    terminal_print_line(stdout, STYLE_PLAIN,
                        "For those calls, see: profinj report --region %s --slower-than %.0fus",
                        quoted, ceil((double)slow_limit_ns(row) / 1000));
}

static void warn_of_counters(struct warnings *warnings, const struct counters *counters)
{
    for (const struct counter *it = counters->items; it < counters->items + counters->count; it++)
        if (it->problem)
            warnings_add(warnings, "counter-unavailable", "%s is not available: %s", it->name,
                         it->problem);
        else if (it->flags & DUMP_COUNTER_GAPS)
            warnings_add(warnings, "counter-gaps",
                         "some threads could not count %s, so it is too low; raise ulimit -n",
                         it->name);
        else if (count_coverage(&it->count) < 1)
            warnings_add(warnings, "counter-scaled",
                         "%s shared a counter with other events, and is scaled up", it->name);
}

static void warn_of_missing_rows(struct profile *profile, size_t count)
{
    const struct regions *regions = profile_observer(profile, &regions_observer);
    if (regions->calls_of_no_thread > 0)
        warnings_add(&profile->warnings, "region-shared",
                     "--thread leaves out %s calls that were tallied for several threads together, "
                     "as happens once many threads have ended; `profinj report --by region "
                     "--thread` has their samples",
                     readable_count(regions->calls_of_no_thread).text);
    if (count > 0 || profile->totals.process_count == 0)
        return;
    if (profile->region_count > 1)
        warnings_add(&profile->warnings, "no-match", "no region matches the filters");
    else
        warnings_add(&profile->warnings, "no-regions",
                     "no region was recorded; mark some with PROFINJ_BEGIN and PROFINJ_END from "
                     "profinj.h");
}

/* Says how to read the rows that were shown. */
static void print_notes(const struct region_row *rows, size_t count)
{
    const struct region_row *of_kind[2] = {0};
    const struct region_row *slow_start = NULL;
    bool has_unmeasurable = false;
    bool has_faults = false;
    for (const struct region_row *row = rows; row < rows + count; row++) {
        of_kind[row->is_measurement] = row;
        has_unmeasurable |= !row->is_measurable && row->calls > 0;
        has_faults |= row->faults > 0;
        if (!slow_start && row->first_ns > 10 * row->p99_ns && row->first_ns > 1e6)
            slow_start = row;
    }
    putchar('\n');
    if (of_kind[false])
        terminal_print_line(stdout, STYLE_PLAIN,
                            "An empty region took %s, which is subtracted from every call.",
                            readable_as(COLUMN_FINE_NS, of_kind[false]->overhead_ns).text);
    if (of_kind[true])
        terminal_print_line(stdout, STYLE_PLAIN,
                            "In profinj_measure a call itself added %s, which is subtracted.",
                            readable_as(COLUMN_FINE_NS, of_kind[true]->overhead_ns).text);
    if (has_unmeasurable)
        terminal_print_line(
            stdout, STYLE_PLAIN,
            "\"too small\" cannot be told from empty, and may take as long as what is subtracted.");
    if (has_faults)
        terminal_print_line(
            stdout, STYLE_PLAIN,
            "The column Faults is from samples; that of PROFINJ_COUNTERS=page-faults is exact.");
    if (slow_start) {
        AUTO_FREE char *quoted = text_shell_quoted(slow_start->name);
        terminal_print_line(stdout, STYLE_PLAIN,
                            "For the slow first call, see: profinj report --region %s --first-call",
                            quoted);
    }
}

static void print(const struct arguments *arguments, struct profile *profile)
{
    const struct counters *counters = profile_observer(profile, &counters_observer);
    warnings_keep_for_totals(profile);
    struct region_rows rows = region_rows_create(profile, as_tree);
    size_t count = top && top < rows.count ? top : rows.count;
    bool is_text = arguments->format == FORMAT_TEXT;
    AUTO_TABLE struct table table = {0};
    add_columns(&table, counters);
    AUTO_FREE struct slow_cause *causes = xcalloc(count, sizeof(*causes));
    for (size_t i = 0, explained = 0; i < count; i++) {
        if (has_slow_calls(&rows.items[i]) && explained++ < MOST_EXPLAINED)
            causes[i] = explain_slow_calls(profile, &rows.items[i]);
        add_row(&table, &rows.items[i], &causes[i], counters, is_text);
    }
    warn_of_counters(&profile->warnings, counters);
    warn_of_missing_rows(profile, rows.count);
    if (is_text && count) {
        table_print_text(&table, stdout);
        print_notes(rows.items, count);
    }
    for (size_t i = 0; i < count; i++) {
        if (is_text && causes[i].function)
            print_slow_cause(&rows.items[i], &causes[i]);
        free(causes[i].function);
    }
    if (is_text)
        warnings_print(&profile->warnings);
    else
        command_print_table(arguments, &table, &profile->warnings);
    free(rows.items);
}

static int run_regions(struct arguments *arguments)
{
    struct query query = arguments_query(arguments);
    query.metrics = METRIC_BIT(METRIC_FAULTS);
    query.filter.regions = (struct filter_words){names.items, names.count};
    query.filter.pids = (struct filter_words){pids.items, pids.count};
    query.filter.threads = (struct filter_words){threads.items, threads.count};
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status == STATUS_OK)
        print(arguments, profile);
    return status;
}

const struct command command_regions = {
    .name = "regions",
    .operands = "[PATH...]",
    .summary = "Show the calls and times of the regions that profinj.h marks",
    .description =
        "Min, Median, P99 and Max leave out the first call. Total, allocations, faults and "
        "counters are sums over all calls, with the regions inside.",
    .groups = OPTIONS_PATHS | OPTIONS_FORMAT | OPTIONS_OUTPUT,
    .options =
        (const struct option_spec[]){
            {"tree", NULL, "Give a row to each nesting of names, not to each name", OPTION_FLAG,
             .target = &as_tree},
            {"top", "N", "Show only the first N rows", OPTION_COUNT, .target = &top},
            {"region", "NAME", "Show only this region and those inside it", OPTION_LIST,
             .target = &names},
            {"pid", "P", "Read only the processes with this id or name", OPTION_LIST,
             .target = &pids},
            {"thread", "THREAD", "Count only the calls of this thread, by id, by name or 'main'",
             OPTION_LIST, .target = &threads},
            {0},
        },
    .run = run_regions,
};
