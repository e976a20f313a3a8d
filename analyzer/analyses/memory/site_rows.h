/* The rows of `profinj memory`: all metrics of each allocation site. Needs site_stats_observer. */
#ifndef PROFINJ_ANALYSES_MEMORY_SITE_ROWS_H
#define PROFINJ_ANALYSES_MEMORY_SITE_ROWS_H

#include "analyzer/analyses/memory/site_stats.h"
#include "analyzer/profile/rows.h"

struct site_row {
    struct row key; /* with no weights */
    struct weight weights[METRIC_COUNT];
    struct site_stats site_stats; /* empty if rows are grouped by region */
    bool has_user_caller;         /* it is system code, which --user-code would skip */
    struct weight rank;           /* what the rows are ordered by */
};

enum site_order {
    /*
     * By bytes allocated and mapped. When rows are trimmed, a large share of the peak also keeps a
     * row.
     */
    SITES_BY_BYTES,
    SITES_BY_GROWTH,
    SITES_BY_METRIC, /* profile.metric */
};

struct site_rows {
    struct site_row *items;
    size_t count;
    size_t untrimmed_count;
};

void site_rows_init(const struct profile *profile, const struct rows_options *options,
                    enum site_order order, struct site_rows *rows);
void site_rows_deinit(struct site_rows *rows);

#endif
