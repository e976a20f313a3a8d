/* A metric's values, total and sampling error, as every report shows them. */
#ifndef PROFINJ_VIEWS_REPORT_METRIC_TEXT_H
#define PROFINJ_VIEWS_REPORT_METRIC_TEXT_H

#include "analyzer/profile/profile.h"
#include "analyzer/views/render/table.h"

enum column_type unit_column_type(enum metric_unit unit);
enum column_type metric_column_type(enum metric metric);

/* 0 for all CPU time or all faults: those are counted, and only their parts are estimates. */
double metric_total_error(const struct profile *profile, enum metric metric);

/* Writes the members "metric", "unit", "total", "samples" and "error". */
void metric_write_json(const struct profile *profile, enum metric metric, struct json *json);

/* A metric's value as people read it: "1.20 s". */
struct readable metric_readable(enum metric metric, double value);

/* A value's error as a share of it, "+-7.1%"; from 100% on, "too few samples". */
struct readable readable_error(double value, double error);

/* "1.20 MiB in 300 " and `noun`, from the library's counts if it has them. The caller frees it. */
char *allocation_total_text(const struct profile *profile, const char *noun);

/* ", summed over the processes"; empty for one. */
struct readable process_sum_label(const struct profile *profile);

/* A metric's total, with its sampling error where it has one: "381 MiB +-7.1%". */
struct readable metric_readable_total(const struct profile *profile, enum metric metric);

/* Prints "CPU time: 2.01 s in 503 samples, by " and `grouping`. */
void metric_print_heading(const struct profile *profile, enum metric metric, const char *grouping,
                          FILE *out);

/* Adds a cell with the error of part / whole, "+-4.3%", which is empty for an exact figure. */
void table_add_share_error(struct table *table, struct weight part, struct weight whole);

#endif
