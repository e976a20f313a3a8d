#include "analyzer/views/compare/comparison_table.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/views/report/metric_text.h"
#include "analyzer/views/report/row_keys.h"

struct readable change_readable_ratio(const struct change *change)
{
    double ratio = change_ratio(change);
    struct readable result = {"new"};
    if (!isinf(ratio))
        snprintf(result.text, sizeof(result.text), "%s%.30s", ratio > 0 ? "+" : "",
                 readable_share(ratio).text);
    return result;
}

static void add_change_columns(struct table *table, enum column_type type)
{
    table_add_column(table, "before", "Before", type)->spare = true;
    table_add_column(table, "after", "After", type)->spare = true;
    table_add_column(table, "change", "Change", type);
    table_add_column(table, "ratio", "", COLUMN_SHARE);
    table_add_column(table, "error", "Error", type)->optional = true;
    table_add_column(table, "significant", "", COLUMN_BOOL);
}

/* The totals have several units in one column, so each cell brings its own text. */
static struct cell *add_amount(struct table *table, enum column_type type, const char *prefix,
                               double amount)
{
    struct cell *cell = table_add_number(table, rint(amount));
    cell->text = xasprintf("%s%s", prefix, readable_as(type, amount).text);
    return cell;
}

static void add_change_cells(struct table *table, enum column_type type,
                             const struct change *change, bool is_sampled)
{
    double amount = change_amount(change);
    double error = is_sampled && !isnan(amount) ? change_error(change) : NAN;
    bool is_significant = change_is_significant(change);
    enum style style = !is_sampled       ? STYLE_PLAIN
                       : !is_significant ? STYLE_DIM
                       : amount > 0      ? STYLE_RED
                                         : STYLE_GREEN;
    add_amount(table, type, "", change->sides[BEFORE].value);
    add_amount(table, type, "", change->sides[AFTER].value);
    add_amount(table, type, amount > 0 ? "+" : "", amount)->style = style;
    struct cell *ratio = table_add_number(table, change_ratio(change));
    *ratio = (struct cell){xstrdup(change_readable_ratio(change).text), ratio->number, style};
    if (error > 0)
        add_amount(table, type, terminal_plus_minus(), error)->style = STYLE_DIM;
    else
        table_add_number(table, error)->text = xstrdup("");
    table_add_number(table, isnan(error) ? NAN : (double)is_significant)->text =
        xstrdup(error > 0 && !is_significant ? "~" : "");
}

static void fill_totals(const struct comparison *comparison, struct table *table)
{
    table_add_column(table, "name", NULL, COLUMN_LABEL);
    table_add_column(table, "unit", NULL, COLUMN_LABEL);
    table_add_column(table, NULL, "Total", COLUMN_PROSE);
    add_change_columns(table, COLUMN_COUNT);
    for (size_t i = 0; i < comparison->total_count; i++) {
        const struct changed_total *total = &comparison->totals[i];
        table_add_text(table, total->name);
        table_add_text(table, metric_unit_name(total->unit));
        table_add_text(table, total->title);
        add_change_cells(table, unit_column_type(total->unit), &total->change, total->is_sampled);
    }
}

static void add_key_cells(struct table *table, const struct comparison *comparison,
                          const struct changed_row *changed, enum format format)
{
    struct profile *profile = comparison->profiles[changed->side];
    struct row row = changed->row;
    if (changed->group_name)
        row.function = symbols_placeholder(profile->symbols, changed->group_name)->frames->function;
    row_keys_add_cells(table, profile, comparison->options.by, format, &row);
}

static void fill_rows(const struct comparison *comparison, struct table *table, enum format format)
{
    static const char *const other_keys[] = {"self_before", "self_after", "total_before",
                                             "total_after"};
    enum column_type type = metric_column_type(comparison->metric);
    add_change_columns(table, type);
    row_keys_add_columns(table, comparison->options.by, format);
    for (size_t i = 0; i < ARRAY_LENGTH(other_keys); i++)
        table_add_column(table, other_keys[i], NULL, type);
    for (size_t i = 0; i < comparison->row_count; i++) {
        const struct changed_row *row = &comparison->rows[i];
        const struct change *shown = comparison->options.sort_by_total ? &row->total : &row->self;
        if (format == FORMAT_TEXT && shown->sides[BEFORE].value + shown->sides[AFTER].value == 0)
            continue;
        add_change_cells(table, type, shown, true);
        add_key_cells(table, comparison, row, format);
        table_add_number(table, row->self.sides[BEFORE].value);
        table_add_number(table, row->self.sides[AFTER].value);
        table_add_number(table, row->total.sides[BEFORE].value);
        table_add_number(table, row->total.sides[AFTER].value);
    }
}

static void print_side(const struct comparison *comparison, enum side side, const char *title)
{
    size_t count = comparison->repetitions[side].count;
    AUTO_FREE char *note =
        count > 1 ? xasprintf(" (the mean of %zu repetitions)", count) : xstrdup("");
    terminal_print_line(stdout, STYLE_PLAIN, "%s %s%s", title,
                        comparison->profiles[side]->run_directory, note);
}

void comparison_print_text(const struct comparison *comparison)
{
    print_side(comparison, BEFORE, "Before:");
    print_side(comparison, AFTER, "After: ");
    putchar('\n');
    struct table table = {0};
    fill_totals(comparison, &table);
    table_print_text(&table, stdout);
    table_deinit(&table);

    putchar('\n');
    terminal_print_line(stdout, STYLE_BOLD, "%s (%s), by %s",
                        metric_table[comparison->metric].title,
                        comparison->options.sort_by_total ? "total" : "self",
                        row_key_names[comparison->options.by]);
    fill_rows(comparison, &table, FORMAT_TEXT);
    table_print_text(&table, stdout);
    bool is_repeated = comparison_has_repetitions(comparison);
    terminal_print_line(stdout, STYLE_DIM, "%zu of %zu rows; ~ marks a change within %s",
                        table_row_count(&table), comparison->untrimmed_count,
                        is_repeated ? "the spread of the repetitions" : "sampling error");
    if (!is_repeated)
        terminal_print_line(stdout, STYLE_DIM,
                            "The error leaves out how runs vary; `record --repeat` measures that");
    table_deinit(&table);
}

void comparison_print_csv(const struct comparison *comparison)
{
    AUTO_TABLE struct table table = {0};
    fill_rows(comparison, &table, FORMAT_CSV);
    table_print_csv(&table, stdout);
}

void comparison_write_json(const struct comparison *comparison, struct json *json)
{
    const struct metric_info *metric = &metric_table[comparison->metric];
    json_string(json, "metric", metric->name);
    json_string(json, "unit", metric_unit_name(metric->unit));
    json_string(json, "by", row_key_names[comparison->options.by]);
    json_string(json, "before_run", comparison->profiles[BEFORE]->run_directory);
    json_string(json, "after_run", comparison->profiles[AFTER]->run_directory);
    json_integer(json, "before_repetitions", (int64_t)comparison->repetitions[BEFORE].count);
    json_integer(json, "after_repetitions", (int64_t)comparison->repetitions[AFTER].count);
    struct table table = {0};
    fill_totals(comparison, &table);
    table_write_json(&table, json, "totals");
    table_deinit(&table);
    fill_rows(comparison, &table, FORMAT_JSON);
    table_write_json(&table, json, "rows");
    table_deinit(&table);
}
