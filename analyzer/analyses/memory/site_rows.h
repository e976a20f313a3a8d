/* Every gathered metric of each allocation site, side by side. It needs site_stats_observer. */
#ifndef PROFINJ_ANALYSES_MEMORY_SITE_ROWS_H
#define PROFINJ_ANALYSES_MEMORY_SITE_ROWS_H

#include "analyzer/analyses/memory/site_stats.h"
#include "analyzer/profile/rows.h"

struct site_row {
    struct row key; /* with no weights */
    struct weight weights[METRIC_COUNT];
    struct site_stats site_stats; /* empty by region */
    bool has_user_caller;         /* it is system code, which --user-code would pass over */
    struct weight rank;           /* what the rows are ordered by */
};

enum site_order {
    /*
     * By bytes allocated and mapped. Where rows are left out, a share of the peak keeps a row in as
     * well as a share of those bytes does.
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
