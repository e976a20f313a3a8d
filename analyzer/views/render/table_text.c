/* Lays a table out as aligned text that fits the terminal. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/views/render/table.h"

enum {
    GAP = 2,
    /* Optional columns are dropped before text is cut to less than this. */
    COMFORTABLE_WIDTH = 20,
    /* Before it is cut to less than this, spare columns are dropped, then any, from the right. */
    READABLE_WIDTH = 16,
    NARROWEST_WIDTH = 8,
    /* In a file or a pipe nothing is cut, and a longer cell pushes the rest of its own line. */
    WIDEST_PADDING = 72,
};

struct layout {
    const struct table *table;
    FILE *out;
    size_t *widths; /* 0 hides a column */
    size_t limit;
    const char *styles[STYLE_CYAN + 1];
};

struct readable readable_as(enum column_type type, double number)
{
    if (isnan(number))
        return readable_real(number);
    switch (type) {
    case COLUMN_BOOL:
        return number != 0 ? (struct readable){"yes"} : (struct readable){"no"};
    case COLUMN_NS:
    case COLUMN_FINE_NS:
        return readable_ns(type == COLUMN_NS ? rint(number) : number);
    case COLUMN_BYTES:
        return readable_bytes(number);
    case COLUMN_COUNT:
        return readable_count(number);
    case COLUMN_ID:
        return data_number(number);
    case COLUMN_SHARE:
        return readable_share(number);
    default:
        return readable_real(number);
    }
}

static char *cell_text(const struct column *column, const struct cell *cell)
{
    if (cell->text || column_holds_text(column))
        return text_escaped(cell->text ? cell->text : "");
    return xasprintf("%s%s", column->signs && cell->number > 0 ? "+" : "",
                     readable_as(column->type, cell->number).text);
}

static size_t natural_width(const struct table *table, size_t index)
{
    const struct column *column = &table->columns[index];
    if (!column->title)
        return 0;
    size_t width = table->headless ? 0 : text_width(column->title);
    bool is_empty = true;
    for (size_t row = 0; row < table_row_count(table); row++) {
        const struct cell *cell = &table->cells[row * table->column_count + index];
        AUTO_FREE char *text = cell_text(column, cell);
        size_t cell_width = text_width(text);
        width = cell_width > width ? cell_width : width;
        is_empty = is_empty && isnan(cell->number) && !(cell->text && *cell->text);
    }
    return is_empty && column->optional ? 0 : width;
}

static size_t capped_width(const struct layout *layout, size_t index, size_t cap)
{
    size_t width = layout->widths[index];
    return layout->table->columns[index].type < COLUMN_LABEL && width > cap ? cap : width;
}

static bool fits(const struct layout *layout, size_t cap)
{
    size_t total = layout->table->indent;
    for (size_t i = 0; i < layout->table->column_count; i++)
        total += layout->widths[i] ? capped_width(layout, i, cap) + GAP : 0;
    return total <= GAP || total - GAP <= layout->limit;
}

static size_t shown_count(const struct layout *layout)
{
    size_t count = 0;
    for (size_t i = 0; i < layout->table->column_count; i++)
        count += layout->widths[i] != 0;
    return count;
}

static void choose_widths(struct layout *layout)
{
    const struct table *table = layout->table;
    size_t cap = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        layout->widths[i] = natural_width(table, i);
        cap = layout->widths[i] > cap ? layout->widths[i] : cap;
    }
    for (size_t i = table->column_count; i-- > 0 && !fits(layout, COMFORTABLE_WIDTH);) {
        if (table->columns[i].optional)
            layout->widths[i] = 0;
    }
    for (size_t i = table->column_count; i-- > 0 && !fits(layout, READABLE_WIDTH);) {
        if (table->columns[i].spare)
            layout->widths[i] = 0;
    }
    for (size_t i = table->column_count;
         i-- > 0 && !fits(layout, NARROWEST_WIDTH) && shown_count(layout) > 1;)
        layout->widths[i] = 0;
    if (layout->limit == SIZE_MAX)
        cap = WIDEST_PADDING;
    while (cap > NARROWEST_WIDTH && !fits(layout, cap))
        cap--;
    for (size_t i = 0; i < table->column_count; i++)
        layout->widths[i] = capped_width(layout, i, cap);
}

/* Padding is printed only once text follows it, so that no line has trailing spaces. */
static void print_field(const struct layout *layout, size_t index, const char *text,
                        enum style style, size_t *owed)
{
    static const enum text_cut cuts[] = {
        [COLUMN_TEXT] = TEXT_CUT_MIDDLE,
        [COLUMN_PATH] = TEXT_CUT_START,
        [COLUMN_PROSE] = TEXT_CUT_END,
    };
    const struct column *column = &layout->table->columns[index];
    size_t room = layout->widths[index];
    bool is_cut = layout->limit != SIZE_MAX && column->type < COLUMN_NOTE;
    AUTO_FREE char *fitted = is_cut ? text_fit(text, room, cuts[column->type]) : NULL;
    text = fitted ? fitted : text;
    size_t width = text_width(text);
    size_t padding = width < room ? room - width : 0;
    *owed += column_holds_text(column) ? 0 : padding;
    if (*text) {
        bool styled = style != STYLE_PLAIN;
        fprintf(layout->out, "%*s%s%s%s", (int)*owed, "", styled ? layout->styles[style] : "", text,
                styled ? layout->styles[STYLE_PLAIN] : "");
        *owed = 0;
    }
    *owed += GAP + (column_holds_text(column) ? padding : 0);
}

static enum style cell_style(const struct column *column, const struct cell *cell)
{
    if (cell->style != STYLE_PLAIN || !column->heat)
        return cell->style;
    return cell->number >= 0.2 ? STYLE_RED : cell->number >= 0.05 ? STYLE_YELLOW : STYLE_PLAIN;
}

/* Prints the titles if there are no cells. */
static void print_line(const struct layout *layout, const struct cell *cells)
{
    const struct table *table = layout->table;
    size_t owed = table->indent, position = table->indent;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (layout->widths[i] == 0)
            continue;
        AUTO_FREE char *text = cells ? cell_text(column, &cells[i]) : text_escaped(column->title);
        if (cells && column->type == COLUMN_NOTE && text_width(text) > layout->limit - position) {
            fprintf(layout->out, "%*s", (int)owed, "");
            text_print_wrapped(layout->out, text, position, layout->limit);
            return;
        }
        position += layout->widths[i] + GAP;
        print_field(layout, i, text, cells ? cell_style(column, &cells[i]) : STYLE_BOLD, &owed);
    }
    fputc('\n', layout->out);
}

void table_print_text(const struct table *table, FILE *out)
{
    AUTO_FREE size_t *widths = xcalloc(table->column_count, sizeof(*widths));
    struct layout layout = {.table = table,
                            .out = out,
                            .widths = widths,
                            .limit = table->width ? table->width : terminal_width(out)};
    for (size_t style = 0; style < ARRAY_LENGTH(layout.styles); style++)
        layout.styles[style] = terminal_style(out, style);
    choose_widths(&layout);
    if (!table->headless)
        print_line(&layout, NULL);
    for (size_t row = 0; row < table_row_count(table); row++)
        print_line(&layout, &table->cells[row * table->column_count]);
}
