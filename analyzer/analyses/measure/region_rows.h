/* The rows of `profinj regions`: the tallies grouped, minus the overhead of the marks. */
#ifndef PROFINJ_ANALYSES_MEASURE_REGION_ROWS_H
#define PROFINJ_ANALYSES_MEASURE_REGION_ROWS_H

#include "analyzer/analyses/measure/regions.h"

/* What is unknown, or does not apply, is NAN. */
struct region_row {
    const char *name;
    const char *parent; /* NULL at the top, and where it has several */
    unsigned depth;     /* in the tree; else 0 */
    bool is_measurement;
    bool is_measurable;
    double calls;
    double first_ns;
    double min_ns; /* these four leave the first call out, if there are others */
    double median_ns;
    double p99_ns;
    double max_ns;
    double spread_ns; /* half the interquartile range */
    double total_ns;
    double overhead_ns;
    double allocations;
    double allocated_bytes;
    double faults;
    double counts[DUMP_MAX_COUNTERS];
};

struct region_rows {
    struct region_row *items;
    size_t count;
    size_t capacity;
};

/*
 * One row for each name, or with `as_tree` for each nesting of names, most time first; then one for
 * each measurement. Adds warnings to the profile. The caller frees `items`.
 */
struct region_rows region_rows_create(struct profile *profile, bool as_tree);

#endif
