/* profinj memory: the allocation sites, and where the resident memory went. */
#include <math.h>

#include "analyzer/analyses/measure/figures.h"
#include "analyzer/analyses/memory/residency.h"
#include "analyzer/analyses/memory/site_rows.h"
#include "analyzer/base/alloc.h"
#include "analyzer/cli/load.h"
#include "analyzer/views/render/messages.h"
#include "analyzer/views/report/resident_table.h"
#include "analyzer/views/report/row_keys.h"
#include "analyzer/views/report/row_table.h"

enum {
    TEXT_ROWS = 20
};

enum column_use {
    SHOWN_FIRST,
    SHOWN_IF_ROOM, /* the rightmost goes first */
    SHOWN_IF_ANY,  /* likewise, and not when it is all zero */
};

/* The metrics of a site. Text shows one that has no title only when the rows are sorted by it. */
static const struct site_column {
    enum metric metric;
    const char *key;
    const char *error_key;
    const char *title;
    enum column_use use;
} site_columns[] = {
    {METRIC_ALLOC, "alloc", "alloc_error", "Bytes", SHOWN_FIRST},
    {METRIC_ALLOCS, "allocs", "allocs_error", "Count", SHOWN_FIRST},
    {METRIC_PEAK, "peak", "peak_error", "Peak", SHOWN_FIRST},
    {METRIC_LIVE, "live", "live_error", "Live", SHOWN_IF_ROOM},
    {METRIC_UNTOUCHED, "untouched", "untouched_error", "Untouched", SHOWN_IF_ROOM},
    {METRIC_MAPPED, "mapped", "mapped_error", "Mapped", SHOWN_IF_ANY},
    {METRIC_CPU_OWNERS, "cpu_owners", "cpu_owners_error", "CPU", SHOWN_IF_ANY},
    {METRIC_TEMP, "temp", "temp_error", NULL, SHOWN_IF_ANY},
    {METRIC_FAULT_OWNERS, "fault_owners", "fault_owners_error", NULL, SHOWN_IF_ANY},
};

/* The typical size and lifetime follow this metric. */
static const enum metric last_before_site_stats = METRIC_UNTOUCHED;

struct site_report {
    const struct profile *profile;
    const struct site_rows *rows;
    enum row_key by;
    enum format format;
};

static bool has_window(const struct profile *profile)
{
    return profile->query.filter.from_ns != 0;
}

static const char *title_of(const struct profile *profile, const struct site_column *column)
{
    if (column->title || column->metric != profile->metric)
        return column->title;
    return metric_table[column->metric].title;
}

static void add_columns(const struct site_report *report, struct table *table)
{
    const struct profile *profile = report->profile;
    const char *growth = has_window(profile) ? "Growth" : NULL;
    table_add_column(table, "growth", growth, COLUMN_BYTES)->signs = true;
    for (size_t i = 0; i < ARRAY_LENGTH(site_columns); i++) {
        const struct site_column *column = &site_columns[i];
        enum column_type type = metric_column_type(column->metric);
        struct column *added =
            table_add_column(table, column->key, title_of(profile, column), type);
        added->spare = column->metric != profile->metric;
        added->optional = added->spare && column->use != SHOWN_FIRST;
        table_add_column(table, column->error_key, NULL, type);
        if (column->metric == profile->metric)
            table_add_column(table, NULL, "Error", COLUMN_SHARE)->optional = true;
        if (column->metric == last_before_site_stats) {
            table_add_column(table, "typical_size", "Size", COLUMN_BYTES)->optional = true;
            table_add_column(table, "typical_lifetime_ns", "Lifetime", COLUMN_NS)->optional = true;
        }
    }
    table_add_column(table, "mappings", NULL, COLUMN_COUNT);
    table_add_column(table, "samples", NULL, COLUMN_COUNT);
    row_keys_add_columns(table, report->by, report->format);
}

/* Text counts a site's mappings with its blocks. */
static struct weight figure_of(const struct site_report *report, const struct site_row *row,
                               enum metric metric)
{
    struct weight weight = row->weights[metric], mapped = row->weights[METRIC_MAPPED];
    if (report->format == FORMAT_TEXT && metric == METRIC_ALLOC)
        weight.value += mapped.value;
    if (report->format == FORMAT_TEXT && metric == METRIC_ALLOCS)
        weight.value += (double)mapped.samples;
    return weight;
}

/* The error of a figure, as a part of it. */
static void add_error_cell(struct table *table, struct weight weight)
{
    if (weight.value <= 0 || weight_error(weight) < 0.0005 * weight.value) {
        table_add_null(table);
        return;
    }
    table_add_text(table, readable_error(weight.value, weight_error(weight)).text)->style =
        STYLE_DIM;
}

static void add_cells(const struct site_report *report, const struct site_row *row,
                      struct table *table)
{
    const struct profile *profile = report->profile;
    bool has_growth = has_window(profile) && report->by != BY_REGION;
    table_add_number(table, has_growth ? row->site_stats.growth : NAN);
    for (size_t i = 0; i < ARRAY_LENGTH(site_columns); i++) {
        const struct site_column *column = &site_columns[i];
        struct weight weight = figure_of(report, row, column->metric);
        bool is_known = profile->gathered & METRIC_BIT(column->metric);
        bool is_blank =
            report->format == FORMAT_TEXT && column->use == SHOWN_IF_ANY && weight.value == 0;
        table_add_number(table, is_known && !is_blank ? weight.value : NAN);
        table_add_number(table, is_known ? weight_error(weight) : NAN);
        if (column->metric == profile->metric)
            add_error_cell(table, weight);
        if (column->metric == last_before_site_stats) {
            table_add_number(table, histogram_typical(&row->site_stats.sizes));
            table_add_number(table, histogram_typical(&row->site_stats.lifetimes));
        }
    }
    table_add_number(table, (double)row->weights[METRIC_MAPPED].samples);
    table_add_number(table, (double)row->rank.samples);
    row_keys_add_cells(table, profile, report->by, report->format, &row->key);
}

static void print_text(const struct site_report *report, const struct table *table)
{
    const struct profile *profile = report->profile;
    AUTO_FREE char *allocated = allocation_total_text(profile, "block");
    terminal_print_line(stdout, STYLE_PLAIN, "Allocated: %s", allocated);
    terminal_print_line(stdout, STYLE_PLAIN, "Heap: %s at its peak, %s live at the end%s",
                        metric_readable_total(profile, METRIC_PEAK).text,
                        metric_readable_total(profile, METRIC_LIVE).text,
                        process_sum_label(profile).text);
    if (residency_is_mostly_outside_heap(residency_peak(profile)))
        terminal_print_line(
            stdout, STYLE_PLAIN,
            "That is only the malloc heap. Most memory is elsewhere; see the last table.");
    if (profile->series[METRIC_MAPPED].count)
        printf("Mapped: %s\n", metric_readable_total(profile, METRIC_MAPPED).text);
    putchar('\n');
    if (report->rows->count)
        table_print_text(table, stdout);
    if (report->rows->count < report->rows->untrimmed_count)
        terminal_print_line(stdout, STYLE_DIM, "%zu more; --top 0 shows all",
                            report->rows->untrimmed_count - report->rows->count);
    if (report->rows->count && report->rows->items[0].has_user_caller)
        row_print_user_code_hint(stdout);
    if (report->rows->untrimmed_count)
        putchar('\n');
    resident_table_print(residency_peak(profile), stdout);
}

static void print_json(const struct profile *profile, const struct table *table)
{
    struct json json = {.out = stdout};
    json_begin_object(&json, NULL);
    json_begin_object(&json, "totals");
    for (size_t i = 0; i < ARRAY_LENGTH(site_columns); i++) {
        struct weight total = profile->series[site_columns[i].metric].total;
        bool is_known = profile->gathered & METRIC_BIT(site_columns[i].metric);
        json_number(&json, site_columns[i].key, is_known ? rint(total.value) : NAN);
        json_number(&json, site_columns[i].error_key, is_known ? rint(weight_error(total)) : NAN);
    }
    json_end_object(&json);
    table_write_json(table, &json, "rows");
    resident_table_write_json(residency_peak(profile), &json, "resident");
    warnings_write_json(&profile->warnings, &json);
    json_end_object(&json);
}

static void print_report(const struct site_report *report)
{
    AUTO_TABLE struct table table = {0};
    add_columns(report, &table);
    for (size_t i = 0; i < report->rows->count; i++)
        add_cells(report, &report->rows->items[i], &table);
    if (report->format == FORMAT_JSON)
        print_json(report->profile, &table);
    else if (report->format == FORMAT_CSV)
        table_print_csv(&table, stdout);
    else
        print_text(report, &table);
    warnings_print(&report->profile->warnings);
}

static int run_memory(struct arguments *arguments)
{
    bool has_metric = arguments->metric != NOT_GIVEN;
    enum metric metric = has_metric ? arguments->metric : METRIC_ALLOC;
    if (!metric_table[metric].is_allocation)
        return usage_error(arguments, "--metric: %s is not a figure of an allocation site",
                           metric_table[metric].name);
    struct query query = arguments_query(arguments);
    query.required = METRIC_BIT(metric);
    query.metrics = 0;
    query.detail = arguments_detail(arguments);
    for (size_t i = 0; i < ARRAY_LENGTH(site_columns); i++)
        if (site_columns[i].title || site_columns[i].metric == METRIC_TEMP)
            query.metrics |= METRIC_BIT(site_columns[i].metric);
    query_add_observer(&query, &site_stats_observer);
    query_add_observer(&query, &residency_observer);
    figures_count_allocations(&query);
    AUTO_PROFILE struct profile *profile = NULL;
    int status = command_load(arguments, &query, &profile);
    if (status != STATUS_OK)
        return status;

    struct rows_options options = arguments_rows_options(arguments, TEXT_ROWS);
    options.by = arguments->by == NOT_GIVEN ? BY_LINE : options.by;
    AUTO_FREE bool *wrappers = arguments_wrappers(arguments, profile);
    options.skipped = wrappers;
    enum site_order order = has_window(profile) ? SITES_BY_GROWTH : SITES_BY_BYTES;
    struct site_rows rows;
    site_rows_init(profile, &options, has_metric ? SITES_BY_METRIC : order, &rows);
    print_report(&(struct site_report){profile, &rows, options.by, arguments->format});
    site_rows_deinit(&rows);
    return STATUS_OK;
}

const struct command command_memory = {
    .name = "memory",
    .operands = "[PATH...]",
    .summary = "Show the allocation sites, and where the resident memory went",
    .description =
        "For each line that allocates or maps memory: its bytes and count, the typical size and "
        "lifetime of its blocks, what it held at the heap's peak and at the end, and the bytes "
        "that never became resident. Below that, what the resident size was made of at its peak.\n"
        "Sites are sorted by bytes, or by --metric. With --from they are sorted by how much they "
        "grew in the window, which shows a slow leak.",
    .groups = OPTIONS_PROFILE | OPTIONS_METRIC | OPTIONS_BY | OPTIONS_FORMAT | OPTIONS_TRIM |
              OPTIONS_WRAPPERS | OPTIONS_OUTPUT,
    .run = run_memory,
};
