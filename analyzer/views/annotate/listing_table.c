#include "analyzer/views/annotate/listing_table.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/views/report/metric_text.h"

enum {
    TAB_WIDTH = 4
};

/* An instruction is marked when this part of the function's samples fell just after it. */
static const double marked_share = 0.05;

static const struct {
    enum metric metric;
    const char *title;
} beside[] = {{METRIC_CPU, "CPU"}, {METRIC_ALLOC, "Allocated"}, {METRIC_FAULTS, "Faults"}};

static void add_cost_columns(const struct profile *profile, struct table *table)
{
    enum column_type type = metric_column_type(profile->metric);
    table_add_column(table, "share", "Share", COLUMN_SHARE)->heat = true;
    table_add_column(table, "self", "Self", type)->optional = true;
    table_add_column(table, "total", "Total", type)->spare = true;
    table_add_column(table, "samples", NULL, COLUMN_COUNT);
    for (size_t i = 0; i < ARRAY_LENGTH(beside); i++) {
        enum metric metric = beside[i].metric;
        bool is_shown = metric != profile->metric && profile->gathered & METRIC_BIT(metric);
        table_add_column(table, metric_table[metric].name, is_shown ? beside[i].title : NULL,
                         metric_column_type(metric))
            ->spare = true;
    }
}

/* Text leaves a zero blank, so that the costs stand out. */
static void add_amount(struct table *table, double amount)
{
    table_add_number(table, amount)->text = amount > 0 ? NULL : xstrdup("");
}

static void add_cost_cells(const struct profile *profile, struct table *table,
                           const struct cost *cost)
{
    static const struct cost nothing;
    cost = cost ? cost : &nothing;
    struct weight total = cost->totals[profile->metric];
    add_amount(table, total.value / profile->series[profile->metric].total.value);
    add_amount(table, cost->self.value);
    add_amount(table, total.value);
    add_amount(table, (double)total.samples);
    for (size_t i = 0; i < ARRAY_LENGTH(beside); i++) {
        enum metric metric = beside[i].metric;
        add_amount(table,
                   profile->gathered & METRIC_BIT(metric) ? cost->totals[metric].value : NAN);
    }
}

static const char *source_of(struct listing *listing, const struct listing_row *row)
{
    bool is_known = row->file && row->line;
    return is_known ? source_file_line(listing_source(listing, row->file), row->line) : NULL;
}

static char *expand_tabs(const char *text)
{
    char *expanded = xmalloc(strlen(text) * TAB_WIDTH + 1);
    size_t length = 0;
    for (; *text; text++) {
        do
            expanded[length++] = *text == '\t' ? (char)' ' : *text;
        while (*text == '\t' && length % TAB_WIDTH != 0);
    }
    expanded[length] = '\0';
    return expanded;
}

static void add_text_row(struct listing *listing, struct table *table, const struct cost *cost,
                         const char *place, const char *text, enum style style)
{
    add_cost_cells(listing->profile, table, cost);
    table_add_text(table, place)->style = STYLE_DIM;
    table_add_text(table, text)->style = style;
}

static void add_source_row(struct listing *listing, struct table *table,
                           const struct listing_row *row, const struct cost *cost, enum style style)
{
    const char *source = source_of(listing, row);
    AUTO_FREE char *text =
        source      ? expand_tabs(source)
        : row->line ? xasprintf("(%s:%u)", basename(row->file ? row->file : "?"), row->line)
                    : xstrdup("(no line)");
    add_text_row(listing, table, cost, row->line ? data_number(row->line).text : "", text, style);
}

static void add_instruction_row(struct listing *listing, struct table *table,
                                const struct listing_row *row, double sampled)
{
    bool is_marked = row->waited > 0 && row->waited >= marked_share * sampled;
    AUTO_FREE char *target =
        row->target ? xasprintf(" <%s>", symbols_short_name(listing->profile->symbols, row->target))
                    : xstrdup("");
    AUTO_FREE char *text = xasprintf("%s %" PRIx64 ":  %s%s", is_marked ? "=>" : "  ", row->address,
                                     row->instruction ? row->instruction : "?", target);
    add_text_row(listing, table, row->cost, "", text, is_marked ? STYLE_RED : STYLE_PLAIN);
}

static double sum_self(const struct listing *listing)
{
    double sum = 0;
    for (size_t i = 0; i < listing->count; i++)
        sum += listing->rows[i].cost ? listing->rows[i].cost->self.value : 0;
    return sum;
}

void listing_fill_text(struct listing *listing, struct table *table)
{
    add_cost_columns(listing->profile, table);
    table_add_column(table, NULL, "Line", COLUMN_ID);
    table_add_column(table, NULL, "Code", COLUMN_PROSE);
    double sampled = sum_self(listing);
    const char *file = listing->choice->function->file;
    for (size_t i = 0; i < listing->count; i++) {
        const struct listing_row *row = &listing->rows[i];
        if (row->follows_gap)
            add_text_row(listing, table, NULL, "", "...", STYLE_DIM);
        if (row->file && row->file != file)
            add_text_row(listing, table, NULL, "", file = row->file, STYLE_CYAN);
        if (!row->module) {
            add_source_row(listing, table, row, row->cost, row->cost ? STYLE_PLAIN : STYLE_DIM);
            continue;
        }
        if (row->line &&
            (i == 0 || row->follows_gap || row[-1].line != row->line || row[-1].file != row->file))
            add_source_row(listing, table, row, NULL, STYLE_CYAN);
        add_instruction_row(listing, table, row, sampled);
    }
}

static void add_instruction_cells(struct table *table, const struct listing_row *row)
{
    table_add_text(table, row->module->name);
    table_add_textf(table, "0x%" PRIx64, row->address);
    table_add_text(table, row->instruction);
    table_add_text(table, row->target ? row->target->name : NULL);
    table_add_number(table, row->waited);
}

void listing_fill_data(struct listing *listing, struct table *table)
{
    table_add_column(table, "file", NULL, COLUMN_PATH);
    table_add_column(table, "line", NULL, COLUMN_ID);
    add_cost_columns(listing->profile, table);
    table_add_column(table, "source", NULL, COLUMN_PROSE);
    if (listing->has_instructions) {
        table_add_column(table, "module", NULL, COLUMN_TEXT);
        table_add_column(table, "address", NULL, COLUMN_LABEL);
        table_add_column(table, "instruction", NULL, COLUMN_TEXT);
        table_add_column(table, "target", NULL, COLUMN_TEXT);
        table_add_column(table, "waited", NULL, metric_column_type(listing->profile->metric));
    }
    for (size_t i = 0; i < listing->count; i++) {
        const struct listing_row *row = &listing->rows[i];
        table_add_text(table, row->file);
        table_add_number(table, row->line ? (double)row->line : NAN);
        add_cost_cells(listing->profile, table, row->cost);
        table_add_text(table, source_of(listing, row));
        if (listing->has_instructions)
            add_instruction_cells(table, row);
    }
}
