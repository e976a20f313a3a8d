/* The output of `profinj stat`: the totals of one or more runs as a table, and the verdict. */
#ifndef PROFINJ_VIEWS_REPORT_STAT_TABLE_H
#define PROFINJ_VIEWS_REPORT_STAT_TABLE_H

#include "analyzer/analyses/measure/figures.h"
#include "analyzer/views/render/table.h"

/* The hardware events that `profinj stat` counts unless others are named. */
#define STAT_COUNTERS \
    "cycles,instructions,cache-misses,L1-dcache-load-misses,dTLB-load-misses,branch-misses"

struct stat_report {
    const struct figures *runs;
    size_t run_count;
    const struct counters *counters; /* of the last run; NULL if it was not recorded */
    bool is_from_here; /* recorded on this machine, so we can test why an event is missing */
};

/* For text, the table gives each value in its own unit. */
void stat_fill_table(const struct stat_report *report, bool is_text, struct table *table);

/* "computing", "memory", "kernel" or "blocked" */
const char *bottleneck_name(enum bottleneck bottleneck);

/* One sentence. Free it. */
char *verdict_text(const struct run_verdict *verdict);

#endif
