#include "analyzer/views/calls/call_columns.h"

#include <math.h>
#include <string.h>

#include "analyzer/views/report/row_table.h"

void total_add_columns(struct table *table, enum column_type type)
{
    table_add_column(table, "share", "Share", COLUMN_SHARE)->heat = true;
    table_add_column(table, NULL, "Error", COLUMN_SHARE)->optional = true;
    table_add_column(table, "share_error", NULL, COLUMN_SHARE);
    table_add_column(table, "total", "Total", type)->spare = true;
    table_add_column(table, "samples", "Samples", COLUMN_COUNT)->optional = true;
}

void total_add_cells(struct table *table, struct weight total, struct weight whole)
{
    table_add_number(table, whole.value > 0 ? total.value / whole.value : NAN);
    table_add_share_error(table, total, whole);
    table_add_number(table, weight_share_error(total, whole));
    table_add_number(table, total.value);
    table_add_number(table, (double)total.samples)->style = STYLE_DIM;
}

void call_add_columns(struct table *table, enum column_type label_type)
{
    table_add_column(table, NULL, "Function", label_type);
    table_add_column(table, NULL, "Call at", COLUMN_PATH)->spare = true;
    table_add_column(table, "function", NULL, COLUMN_TEXT);
    table_add_column(table, "module", NULL, COLUMN_TEXT);
    table_add_column(table, "file", NULL, COLUMN_PATH);
    table_add_column(table, "line", NULL, COLUMN_ID);
}

void call_add_cells(struct table *table, const struct call *call, const char *label)
{
    table_add_text(table, label);
    if (call->file)
        table_add_textf(table, "%s:%u", basename(call->file), call->line)->style = STYLE_CYAN;
    else
        table_add_null(table);
    table_add_text(table, call->function->name);
    table_add_text(table, call->function->module->name);
    table_add_text(table, call->file);
    table_add_number(table, call->line ? (double)call->line : NAN);
}
