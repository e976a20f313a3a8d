#include "analyzer/views/report/row_table.h"

#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/views/render/messages.h"
#include "analyzer/views/report/row_keys.h"

static bool nests(enum row_key by)
{
    return by != BY_THREAD && by != BY_PROCESS && by != BY_HOST && by != BY_PROGRAM;
}

static bool has_ranks(const struct row_report *report)
{
    return report->rows->rank_count && nests(report->options->by);
}

static double calls_of(const struct row *row)
{
    return row->has_calls ? (double)row->calls : NAN;
}

double row_per_call(const struct row *row)
{
    /* Without a sample, the cost is too small to tell, which is not the same as none. */
    return row->calls && row->total.samples ? row->total.value / (double)row->calls : NAN;
}

static void add_data_columns(struct table *table, const struct row_report *report)
{
    static const char *const spreads[] = {"rank_min",       "rank_mean",       "rank_max",
                                          "total_rank_min", "total_rank_mean", "total_rank_max"};
    enum column_type type = metric_column_type(report->metric);
    table_add_column(table, "self", NULL, type);
    table_add_column(table, "total", NULL, type);
    table_add_column(table, "samples", NULL, COLUMN_COUNT);
    table_add_column(table, "calls", NULL, COLUMN_COUNT);
    table_add_column(table, "total_samples", NULL, COLUMN_COUNT);
    table_add_column(table, "self_error", NULL, type);
    table_add_column(table, "total_error", NULL, type);
    if (!metric_table[report->metric].is_allocation)
        table_add_column(table, "kernel", NULL, type);
    if (report->metric == METRIC_WALL) {
        table_add_column(table, "running", NULL, type);
        table_add_column(table, "waiting", NULL, type);
        table_add_column(table, "total_waiting", NULL, type);
        table_add_column(table, "waiting_in", NULL, COLUMN_TEXT);
        table_add_column(table, "idle", NULL, type);
        table_add_column(table, "total_idle", NULL, type);
    }
    for (size_t i = 0; has_ranks(report) && i < ARRAY_LENGTH(spreads); i++)
        table_add_column(table, spreads[i], NULL, type);
    if (has_ranks(report)) {
        table_add_column(table, "rank_slowest", NULL, COLUMN_ID);
        table_add_column(table, "total_rank_slowest", NULL, COLUMN_ID);
    }
}

static void add_spread(struct table *table, const struct rank_spread *spread)
{
    table_add_number(table, spread->min);
    table_add_number(table, spread->mean);
    table_add_number(table, spread->max);
}

static void add_slowest(struct table *table, const struct rank_spread *spread)
{
    table_add_number(table, spread->max > 0 ? (double)spread->max_rank : NAN);
}

static bool has_idle(const struct row_report *report)
{
    return report->metric == METRIC_WALL && report->profile->idle_ns > 0;
}

/* Where the whole is known, a part is as certain as its share. */
static double value_error(const struct row_report *report, struct weight part)
{
    struct weight whole = report->rows->total;
    return metric_total_error(report->profile, report->metric) > 0
               ? weight_error(part) + (weight_is_biased(whole) ? whole.biased : 0)
               : weight_share_error(part, whole) * whole.value;
}

static void add_data_cells(struct table *table, const struct row_report *report,
                           const struct row *row)
{
    table_add_number(table, row->self.value);
    table_add_number(table, row->total.value);
    table_add_number(table, (double)row->self.samples);
    table_add_number(table, calls_of(row));
    table_add_number(table, (double)row->total.samples);
    table_add_number(table, value_error(report, row->self));
    table_add_number(table, value_error(report, row->total));
    if (!metric_table[report->metric].is_allocation)
        table_add_number(table, row->kernel);
    if (report->metric == METRIC_WALL) {
        table_add_number(table, row->self.value - row->waiting);
        table_add_number(table, row->waiting);
        table_add_number(table, row->total_waiting);
        table_add_text(table, profile_wait_name(report->profile, row->state));
        table_add_number(table, row->idle);
        table_add_number(table, row->total_idle);
    }
    if (has_ranks(report)) {
        add_spread(table, &row->self_by_rank);
        add_spread(table, &row->total_by_rank);
        add_slowest(table, &row->self_by_rank);
        add_slowest(table, &row->total_by_rank);
    }
}

static bool has_calls(const struct row_report *report)
{
    return report->profile->call_count && report->options->by == BY_FUNCTION;
}

static bool sorts_by_total(const struct row_report *report)
{
    return report->options->sort_by_total && nests(report->options->by);
}

static void add_text_columns(struct table *table, const struct row_report *report)
{
    enum column_type type = metric_column_type(report->metric);
    table_add_column(table, NULL, "Self%", COLUMN_SHARE)->heat = true;
    if (!sorts_by_total(report))
        table_add_column(table, NULL, "Error", COLUMN_SHARE)->optional = true;
    table_add_column(table, NULL, "Self", type)->spare = true;
    table_add_column(table, NULL, "Sum%", COLUMN_SHARE)->optional = true;
    if (nests(report->options->by)) {
        table_add_column(table, NULL, "Total%", COLUMN_SHARE)->spare =
            !report->options->sort_by_total;
        if (sorts_by_total(report))
            table_add_column(table, NULL, "Error", COLUMN_SHARE)->optional = true;
        table_add_column(table, NULL, "Total", type)->optional = true;
    }
    struct column *samples = table_add_column(table, NULL, "Samples", COLUMN_COUNT);
    samples->spare = true;
    samples->optional = report->metric == METRIC_WALL || has_calls(report) || has_ranks(report);
    if (has_calls(report)) {
        table_add_column(table, NULL, "Calls", COLUMN_COUNT);
        table_add_column(table, NULL, "Per call", type == COLUMN_COUNT ? COLUMN_REAL : type)
            ->spare = true;
    }
    if (report->metric == METRIC_WALL) {
        table_add_column(table, NULL, "Running", type)->optional = true;
        table_add_column(table, NULL, "Waiting", type)->spare = true;
        if (has_idle(report))
            table_add_column(table, NULL, "Idle", type);
        table_add_column(table, NULL, "In", COLUMN_PROSE)->spare = true;
    }
    if (has_ranks(report)) {
        table_add_column(table, NULL, "Min", type)->spare = true;
        table_add_column(table, NULL, "Mean", type)->spare = true;
        table_add_column(table, NULL, "Max", type)->spare = true;
        table_add_column(table, NULL,
                         report->metric == METRIC_CPU || report->metric == METRIC_WALL ? "Slowest"
                                                                                       : "Max rank",
                         COLUMN_ID)
            ->spare = true;
    }
}

/* The error, the samples, the waiting and the ranks are those of the figure that is sorted on. */
static void add_text_cells(struct table *table, const struct row_report *report,
                           const struct row *row, double sum)
{
    struct weight whole = report->rows->total;
    bool by_total = report->options->sort_by_total;
    struct weight figure = by_total ? row->total : row->self;
    table_add_number(table, row->self.value / whole.value);
    if (!sorts_by_total(report))
        table_add_share_error(table, figure, whole);
    table_add_number(table, row->self.value);
    table_add_number(table, sum / whole.value);
    if (nests(report->options->by)) {
        table_add_number(table, row->total.value / whole.value);
        if (by_total)
            table_add_share_error(table, figure, whole);
        table_add_number(table, row->total.value);
    }
    table_add_number(table, (double)figure.samples);
    if (has_calls(report)) {
        table_add_number(table, calls_of(row));
        table_add_number(table, row_per_call(row));
    }
    if (report->metric == METRIC_WALL) {
        double waiting = by_total ? row->total_waiting : row->waiting;
        table_add_number(table, figure.value - waiting);
        table_add_number(table, waiting);
        if (has_idle(report))
            table_add_number(table, by_total ? row->total_idle : row->idle);
        table_add_text(table, profile_wait_name(report->profile, row->state));
    }
    if (has_ranks(report)) {
        add_spread(table, by_total ? &row->total_by_rank : &row->self_by_rank);
        add_slowest(table, by_total ? &row->total_by_rank : &row->self_by_rank);
    }
}

static void fill_table(struct table *table, const struct row_report *report, enum format format)
{
    enum row_key by = report->options->by;
    if (format == FORMAT_TEXT)
        add_text_columns(table, report);
    row_keys_add_columns(table, by, format);
    if (format != FORMAT_TEXT)
        add_data_columns(table, report);
    double sum = 0;
    for (size_t i = 0; i < report->rows->count; i++) {
        const struct row *row = &report->rows->items[i];
        sum += row->self.value;
        if (format == FORMAT_TEXT)
            add_text_cells(table, report, row, sum);
        row_keys_add_cells(table, report->profile, by, format, row);
        if (format != FORMAT_TEXT)
            add_data_cells(table, report, row);
    }
}

void row_print_idle_note(const struct profile *profile, enum metric metric, const char *indent,
                         FILE *out)
{
    if (metric == METRIC_WALL && profile->idle_ns > 0)
        terminal_print_line(
            out, STYLE_PLAIN,
            "%sIdle threads waited for work for %s (%s); rows are sorted without that", indent,
            readable_ns(profile->idle_ns).text,
            readable_share(profile->idle_ns / profile->series[metric].total.value).text);
}

static void print_text(const struct row_report *report, const struct table *table, FILE *out)
{
    const struct rows *rows = report->rows;
    const char *key = row_key_names[report->options->by];
    AUTO_FREE char *grouping =
        has_ranks(report) ? xasprintf("%s, over %zu ranks", key, rows->rank_count) : xstrdup(key);
    metric_print_heading(report->profile, report->metric, grouping, out);
    if (rows->count) {
        fputc('\n', out);
        table_print_text(table, out);
    }
    row_print_idle_note(report->profile, report->metric, "", out);
    if (rows->count < rows->untrimmed_count)
        terminal_print_line(out, STYLE_DIM, "%zu of %zu rows%s", rows->count, rows->untrimmed_count,
                            report->options->drops_zeros ||
                                    (report->options->top && rows->count >= report->options->top)
                                ? "; --top 0 shows all"
                                : "");
}

void row_report_print(const struct row_report *report, enum format format, FILE *out)
{
    AUTO_TABLE struct table table = {0};
    fill_table(&table, report, format);
    if (format == FORMAT_JSON) {
        struct json json = {.out = out};
        json_begin_object(&json, NULL);
        metric_write_json(report->profile, report->metric, &json);
        json_string(&json, "by", row_key_names[report->options->by]);
        if (has_ranks(report))
            json_number(&json, "ranks", (double)report->rows->rank_count);
        table_write_json(&table, &json, "rows");
        warnings_write_json(&report->profile->warnings, &json);
        json_end_object(&json);
    } else if (format == FORMAT_CSV) {
        table_print_csv(&table, out);
    } else {
        print_text(report, &table, out);
    }
}
