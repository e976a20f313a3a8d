/* The heading of a report about one function. */
#ifndef PROFINJ_VIEWS_CALLS_FUNCTION_SUMMARY_H
#define PROFINJ_VIEWS_CALLS_FUNCTION_SUMMARY_H

#include "analyzer/profile/profile.h"
#include "analyzer/views/render/table.h"

/* In profile.metric. */
struct function_summary {
    const struct function *function;
    struct weight self;
    struct weight total;
};

void function_summary_print(const struct function_summary *summary, const struct profile *profile);

/* Prints the report's table as CSV, or as JSON with the summary and the warnings around it. */
void function_summary_print_table(const struct function_summary *summary,
                                  const struct profile *profile, const struct table *table,
                                  enum format format);

#endif
