/* The columns that `tree` and `callers` share. */
#ifndef PROFINJ_VIEWS_CALLS_CALL_COLUMNS_H
#define PROFINJ_VIEWS_CALLS_CALL_COLUMNS_H

#include "analyzer/views/calls/call.h"
#include "analyzer/views/render/table.h"

/* A share of `whole` with its sampling error, then the value and its samples. */
void total_add_columns(struct table *table, enum column_type type);
void total_add_cells(struct table *table, struct weight total, struct weight whole);

/* The function and the line of the call. Text shows `label` in the function's place. */
void call_add_columns(struct table *table, enum column_type label_type);
void call_add_cells(struct table *table, const struct call *call, const char *label);

#endif
