/*
 * From a command line to a profile:
 *
 *     struct query query = arguments_query(arguments);
 *     AUTO_PROFILE struct profile *profile = NULL;
 *     int status = command_load(arguments, &query, &profile);
 *     if (status != STATUS_OK)
 *         return status;
 */
#ifndef PROFINJ_CLI_LOAD_H
#define PROFINJ_CLI_LOAD_H

#include "analyzer/cli/arguments.h"
#include "analyzer/profile/rows.h"
#include "analyzer/views/report/metric_text.h"

/*
 * The paths (the operands that are left, and -i), filters and places for symbols. It requires the
 * metric of --metric, or else asks for the default one.
 */
struct query arguments_query(struct arguments *arguments);

/* The least detail that the rows of --by need. */
enum query_detail arguments_detail(const struct arguments *arguments);

/* --by, --sort and the options that trim. `text_rows` is the number of rows without --top. */
struct rows_options arguments_rows_options(const struct arguments *arguments, size_t text_rows);

/* Returns an exit_status, and has said why if it is not STATUS_OK. Shows progress. */
int command_load(const struct arguments *arguments, const struct query *query,
                 struct profile **profile);

/* Prints a table as --format asks, JSON as {"rows": [...], "warnings": [...]}; then warnings. */
void command_print_table(const struct arguments *arguments, const struct table *table,
                         const struct warnings *warnings);

static inline void profile_destroy_indirect(struct profile **profile)
{
    if (*profile)
        profile_destroy(*profile);
}

#define AUTO_PROFILE __attribute__((cleanup(profile_destroy_indirect)))

/* For rows_options.skipped: NULL if wrappers keep their own rows. The caller frees it. */
bool *arguments_wrappers(const struct arguments *arguments, const struct profile *profile);

#endif
