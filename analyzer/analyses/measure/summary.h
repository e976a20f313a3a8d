/* The figures of one run or of several, as a table of means and spreads. */
#ifndef PROFINJ_ANALYSES_MEASURE_SUMMARY_H
#define PROFINJ_ANALYSES_MEASURE_SUMMARY_H

#include "analyzer/analyses/measure/figures.h"
#include "analyzer/views/render/table.h"

/* The hardware events that `profinj stat` counts unless others are named. */
#define SUMMARY_COUNTERS \
    "cycles,instructions,cache-misses,L1-dcache-load-misses,dTLB-load-misses,branch-misses"

struct summary {
    const struct figures *runs;
    size_t run_count;
    const struct counters *counters; /* of the last run; NULL if it was not recorded */
    bool is_from_here;               /* so this machine can say why an event is missing */
};

struct figures summary_mean(const struct summary *summary);

/* For text, the table gives each value in its own unit. */
void summary_fill_table(const struct summary *summary, bool is_text, struct table *table);

#endif
