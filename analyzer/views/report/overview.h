/* The one screen that `profinj report` shows when it is asked for no table. */
#ifndef PROFINJ_VIEWS_REPORT_OVERVIEW_H
#define PROFINJ_VIEWS_REPORT_OVERVIEW_H

#include <stdio.h>

#include "analyzer/profile/profile.h"

/* Adds to a query what the overview shows. */
void overview_prepare(struct query *query);

/* `wrappers` is as rows_options.skipped, for the section on allocations. */
void overview_print(const struct profile *profile, const bool *wrappers, FILE *out);

#endif
