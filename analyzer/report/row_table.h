/* The table of `profinj report`: rows with their figures, as text or for a machine. */
#ifndef PROFINJ_REPORT_ROW_TABLE_H
#define PROFINJ_REPORT_ROW_TABLE_H

#include "analyzer/profile/rows.h"
#include "analyzer/render/table.h"

struct row_report {
    const struct profile *profile;
    enum metric metric;
    const struct rows_options *options;
    const struct rows *rows;
};

/* Prints the table, with the total above it in text, and with the warnings inside it in JSON. */
void row_report_print(const struct row_report *report, enum format format, FILE *out);

/* Writes the members "metric", "unit", "total", "samples" and "error". */
void metric_write_json(const struct profile *profile, enum metric metric, struct json *json);

/* A metric's value as people read it: "1.20 s". */
struct readable metric_readable(enum metric metric, double value);

/* A metric's total, with its sampling error where it has one: "381 MiB +-7.1%". */
struct readable metric_readable_total(const struct profile *profile, enum metric metric);

/* Prints "CPU time: 2.01 s in 503 samples, by " and `grouping`. */
void metric_print_heading(const struct profile *profile, enum metric metric, const char *grouping,
                          FILE *out);

/* A row's total for each of its calls; NAN where those were not counted. */
double row_per_call(const struct row *row);

/* Adds a cell with the error of part / whole, "+-4.3%", which is empty for an exact figure. */
void table_add_share_error(struct table *table, struct weight part, struct weight whole);

#endif
