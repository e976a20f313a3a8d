/*
 * One unit's table of files and lines.
 *
 * libdw 0.188 sorts the rows of all sequences together. The linker moves the sequences of the
 * functions that it discards to address 0, where in a position-independent binary they overlap
 * real code and lend it their lines. So the table is decoded here, and sequences stay apart.
 */
#ifndef PROFINJ_SYMBOLS_LINE_TABLE_H
#define PROFINJ_SYMBOLS_LINE_TABLE_H

#include "analyzer/symbols/dwarf_view.h"

struct line_row {
    uint64_t address;
    uint32_t file;
    uint32_t line;
};

struct line_table;

/* Reads the header. Returns NULL if there is none, which the functions below take as empty. */
struct line_table *line_table_of_unit(const struct debug_sections *sections, Dwarf_Die *unit);
void line_table_destroy(struct line_table *table);

/* The path of a file by its number, or NULL. It belongs to the table. */
const char *line_table_file(struct line_table *table, uint64_t number);

/* The row for `address`, or NULL. The first call decodes the sequences that start in `code`. */
const struct line_row *line_table_find(struct line_table *table, const struct range_index *code,
                                       uint64_t address);

/* Whether the table is missing, or decoding stopped early. */
bool line_table_is_damaged(const struct line_table *table);

#endif
