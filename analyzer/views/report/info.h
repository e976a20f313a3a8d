/* What `profinj info` shows: the run's processes, threads, modules, settings and lost data. */
#ifndef PROFINJ_VIEWS_REPORT_INFO_H
#define PROFINJ_VIEWS_REPORT_INFO_H

#include "analyzer/profile/profile.h"
#include "analyzer/views/render/table.h"

/* Each fills an empty table with at most `limit` rows, and returns how many there are in all. */
size_t info_processes(const struct profile *profile, size_t limit, struct table *table);
size_t info_threads(const struct profile *profile, size_t limit, struct table *table);
size_t info_modules(const struct profile *profile, size_t limit, struct table *table);
size_t info_breaks(const struct profile *profile, size_t limit, struct table *table);
size_t info_losses(const struct profile *profile, size_t limit, struct table *table);
size_t info_messages(const struct profile *profile, size_t limit, struct table *table);

/* Each fills an empty table with one row, whose columns are the facts. */
void info_run(const struct profile *profile, struct table *table);
void info_settings(const struct profile *profile, struct table *table);
void info_sampling(const struct profile *profile, struct table *table);

#endif
