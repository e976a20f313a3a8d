/* The table of `profinj report`: rows with their figures, as text, JSON or CSV. */
#ifndef PROFINJ_VIEWS_REPORT_ROW_TABLE_H
#define PROFINJ_VIEWS_REPORT_ROW_TABLE_H

#include "analyzer/profile/rows.h"
#include "analyzer/views/report/metric_text.h"

struct row_report {
    const struct profile *profile;
    enum metric metric;
    const struct rows_options *options;
    const struct rows *rows;
};

/* Prints the table, with the total above it in text, and with the warnings inside it in JSON. */
void row_report_print(const struct row_report *report, enum format format, FILE *out);

/* A row's total for each of its calls; NAN where those were not counted. */
double row_per_call(const struct row *row);

/* Prints a line on the time of idle threads, if the metric has any. */
void row_print_idle_note(const struct profile *profile, enum metric metric, const char *indent,
                         FILE *out);

#endif
