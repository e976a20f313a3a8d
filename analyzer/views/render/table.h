/*
 * One table that prints as text, JSON or CSV. Add the columns, then the cells, row by row:
 *
 *     AUTO_TABLE struct table table = {0};
 *     table_add_column(&table, "self", "Self", COLUMN_NS);
 *     table_add_column(&table, "function", "Function", COLUMN_TEXT);
 *     table_add_number(&table, 1.2e9);
 *     table_add_text(&table, "parse");
 *     table_print_text(&table, stdout);
 */
#ifndef PROFINJ_VIEWS_RENDER_TABLE_H
#define PROFINJ_VIEWS_RENDER_TABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "analyzer/base/units.h"
#include "analyzer/views/render/json.h"
#include "analyzer/views/render/terminal.h"

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
};

enum column_type {
    COLUMN_TEXT,  /* cut in the middle on a narrow terminal */
    COLUMN_PATH,  /* cut at the start */
    COLUMN_PROSE, /* cut at the end */
    COLUMN_NOTE,  /* the last column shown; wraps to the next line */
    COLUMN_LABEL, /* text that is never cut */
    COLUMN_BOOL,  /* takes numbers: 0 or 1 */
    COLUMN_NS,    /* this and the next two are rounded to whole numbers in JSON and CSV */
    COLUMN_BYTES,
    COLUMN_COUNT,
    COLUMN_FINE_NS, /* keeps fractions of a nanosecond */
    COLUMN_ID,      /* a pid or a line number: no separators */
    COLUMN_SHARE,   /* 0.125 shows as 12.5% */
    COLUMN_REAL,
};

struct column {
    const char *key;   /* in JSON and CSV; NULL shows the column in text only */
    const char *title; /* in text; NULL shows the column in JSON and CSV only */
    enum column_type type;
    bool signs;    /* text shows "+" before a positive number */
    bool heat;     /* a terminal shows large shares in colour */
    bool optional; /* text leaves the column out when it is empty, or the terminal too narrow */
    bool spare;    /* left out after the optional ones, if names are still cut too short */
};

struct cell {
    char *text;    /* in a column of numbers, text shows this in the number's place */
    double number; /* NAN is unknown */
    enum style style;
};

/* Starts as all zero. */
struct table {
    struct column *columns;
    size_t column_count;
    size_t column_capacity;
    struct cell *cells;
    size_t cell_count;
    size_t cell_capacity;
    bool headless;   /* text has no line of titles */
    size_t width;    /* of text; 0 is the terminal's */
    unsigned indent; /* spaces before each line of text */
};

void table_deinit(struct table *table);

#define AUTO_TABLE __attribute__((cleanup(table_deinit)))

/* `key` and `title` must outlive the table. The result is valid until the next column is added. */
struct column *table_add_column(struct table *table, const char *key, const char *title,
                                enum column_type type);

/* Each adds the next cell, and returns it, valid until another is added. Text is copied. */
struct cell *table_add_text(struct table *table, const char *text); /* NULL is unknown */
__attribute__((format(printf, 2, 3))) struct cell *table_add_textf(struct table *table,
                                                                   const char *format, ...);
struct cell *table_add_number(struct table *table, double number); /* NAN is unknown */
struct cell *table_add_null(struct table *table);

/* Gives a style to every cell of the row that was just finished. */
void table_style_row(struct table *table, enum style style);

size_t table_row_count(const struct table *table);

bool column_holds_text(const struct column *column);

/* A number as a column of this type shows it in text. */
struct readable readable_as(enum column_type type, double number);

void table_print_text(const struct table *table, FILE *out);

/* A header line, then the rows. Text that a spreadsheet would run as a formula starts with "'". */
void table_print_csv(const struct table *table, FILE *out);

/* Writes an array with an object for each row. */
void table_write_json(const struct table *table, struct json *json, const char *key);

/* Writes one row's object. */
void table_write_json_row(const struct table *table, size_t row, struct json *json,
                          const char *key);

#endif
