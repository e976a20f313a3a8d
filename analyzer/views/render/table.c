#include "analyzer/views/render/table.h"

#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"

void table_deinit(struct table *table)
{
    for (size_t i = 0; i < table->cell_count; i++)
        free(table->cells[i].text);
    free(table->cells);
    free(table->columns);
    *table = (struct table){0};
}

struct column *table_add_column(struct table *table, const char *key, const char *title,
                                enum column_type type)
{
    struct column *column = ARRAY_PUSH(table->columns, table->column_count, table->column_capacity);
    *column = (struct column){.key = key, .title = title, .type = type};
    return column;
}

struct cell *table_add_number(struct table *table, double number)
{
    struct cell *cell = ARRAY_PUSH(table->cells, table->cell_count, table->cell_capacity);
    *cell = (struct cell){.number = number};
    return cell;
}

struct cell *table_add_null(struct table *table)
{
    return table_add_number(table, NAN);
}

struct cell *table_add_text(struct table *table, const char *text)
{
    struct cell *cell = table_add_null(table);
    cell->text = text ? xstrdup(text) : NULL;
    return cell;
}

struct cell *table_add_textf(struct table *table, const char *format, ...)
{
    struct cell *cell = table_add_null(table);
    va_list arguments;
    va_start(arguments, format);
    cell->text = xvasprintf(format, arguments);
    va_end(arguments);
    return cell;
}

void table_style_row(struct table *table, enum style style)
{
    for (size_t i = table->cell_count - table->column_count; i < table->cell_count; i++)
        table->cells[i].style = style;
}

size_t table_row_count(const struct table *table)
{
    return table->column_count ? table->cell_count / table->column_count : 0;
}

bool column_holds_text(const struct column *column)
{
    return column->type <= COLUMN_LABEL;
}

static double data_value(const struct column *column, const struct cell *cell)
{
    bool whole = column->type >= COLUMN_NS && column->type <= COLUMN_COUNT;
    return whole ? rint(cell->number) : cell->number;
}

static void write_json_cell(const struct column *column, const struct cell *cell, struct json *json)
{
    if (column_holds_text(column))
        json_string(json, column->key, cell->text);
    else if (column->type == COLUMN_BOOL && !isnan(cell->number))
        json_bool(json, column->key, cell->number != 0);
    else
        json_number(json, column->key, data_value(column, cell));
}

void table_write_json_row(const struct table *table, size_t row, struct json *json, const char *key)
{
    const struct cell *cells = &table->cells[row * table->column_count];
    json_begin_object(json, key);
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].key)
            write_json_cell(&table->columns[i], &cells[i], json);
    }
    json_end_object(json);
}

void table_write_json(const struct table *table, struct json *json, const char *key)
{
    json_begin_array(json, key);
    for (size_t row = 0; row < table_row_count(table); row++)
        table_write_json_row(table, row, json, NULL);
    json_end_array(json);
}

static void print_csv_text(const char *text, FILE *out)
{
    AUTO_FREE char *escaped = text_escaped(text);
    char first = escaped[strspn(escaped, " ")];
    bool is_formula = first != '\0' && strchr("=+-@", first);
    /* In some locales a spreadsheet splits at semicolons. */
    bool quoted = is_formula || strpbrk(escaped, "\",;");
    fputs(is_formula ? "\"'" : quoted ? "\"" : "", out);
    for (const char *c = escaped; *c; c++) {
        if (*c == '"')
            putc_unlocked('"', out);
        putc_unlocked(*c, out);
    }
    fputs(quoted ? "\"" : "", out);
}

static void print_csv_cell(const struct column *column, const struct cell *cell, FILE *out)
{
    if (column_holds_text(column))
        print_csv_text(cell->text ? cell->text : "", out);
    else if (column->type == COLUMN_BOOL && !isnan(cell->number))
        fputs(cell->number != 0 ? "true" : "false", out);
    else
        fputs(data_number(data_value(column, cell)).text, out);
}

/* Prints the keys if there are no cells. */
static void print_csv_line(const struct table *table, const struct cell *cells, FILE *out)
{
    const char *separator = "";
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].key)
            continue;
        fputs(separator, out);
        separator = ",";
        if (cells)
            print_csv_cell(&table->columns[i], &cells[i], out);
        else
            print_csv_text(table->columns[i].key, out);
    }
    fputc('\n', out);
}

void table_print_csv(const struct table *table, FILE *out)
{
    print_csv_line(table, NULL, out);
    for (size_t row = 0; row < table_row_count(table); row++)
        print_csv_line(table, &table->cells[row * table->column_count], out);
}
