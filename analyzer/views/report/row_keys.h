/* The columns that identify a row (function, line, thread and so on), for each --by. */
#ifndef PROFINJ_VIEWS_REPORT_ROW_KEYS_H
#define PROFINJ_VIEWS_REPORT_ROW_KEYS_H

#include "analyzer/profile/rows.h"
#include "analyzer/views/render/table.h"

/* Text has short names and paths. JSON always has "function", "module", "file" and "line". */
void row_keys_add_columns(struct table *table, enum row_key by, enum format format);
void row_keys_add_cells(struct table *table, const struct profile *profile, enum row_key by,
                        enum format format, const struct row *row);

/* "parse.c:41", or else the module's name; NULL for a label. The caller frees it. */
char *row_place(const struct row *row);

/* Adds a cell with the short name, and the module too if another has that name. */
void table_add_function(struct table *table, const struct profile *profile, const struct row *row,
                        enum row_key by);

/* The line under a table whose first row is in system code. */
void row_print_user_code_hint(FILE *out);

#endif
