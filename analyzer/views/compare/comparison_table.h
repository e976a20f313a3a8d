/* A comparison as text, JSON or CSV. */
#ifndef PROFINJ_VIEWS_COMPARE_COMPARISON_TABLE_H
#define PROFINJ_VIEWS_COMPARE_COMPARISON_TABLE_H

#include "analyzer/views/compare/comparison.h"
#include "analyzer/views/render/table.h"

void comparison_print_text(const struct comparison *comparison);

/* The rows alone. */
void comparison_print_csv(const struct comparison *comparison);

/* Writes the members of an object, which the caller has begun. */
void comparison_write_json(const struct comparison *comparison, struct json *json);

/* "+12.5%", or "new". */
struct readable change_readable_ratio(const struct change *change);

#endif
