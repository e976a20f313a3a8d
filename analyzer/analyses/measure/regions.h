/*
 * Counts and times of the regions between PROFINJ_BEGIN and PROFINJ_END (the "marks"). They are as
 * recorded, so they still include the overhead of the marks.
 */
#ifndef PROFINJ_ANALYSES_MEASURE_REGIONS_H
#define PROFINJ_ANALYSES_MEASURE_REGIONS_H

#include "analyzer/analyses/measure/counters.h"
#include "analyzer/analyses/measure/distribution.h"

/* Starts as all zero. The fields mean what those of dump_region do. */
struct region_tally {
    double unended;
    double calls;
    double first_calls; /* one for each process that made the first call here */
    double first_ns;    /* their sum */
    struct distribution later;
    double min_ns; /* of the later calls, if there are any */
    double max_ns;
    double outer_calls;
    double total_ns;
    double inner_calls;
    double allocations;
    double allocated_bytes;
    struct dump_count *counts; /* as counters.items; NULL if there are none */
};

void region_tally_merge(struct region_tally *tally, const struct region_tally *other);
void region_tally_deinit(struct region_tally *tally);

/* One profinj_measure(). The cost of an empty function is subtracted already. */
struct measurement {
    uint32_t region; /* in profile.regions */
    double calls;
    bool is_settled;
    double first_ns;
    double min_ns;
    double median_ns;
    double p99_ns;
    double spread_ns;
    double overhead_ns;
    double allocations;
    double allocated_bytes;
};

struct regions {
    struct loader *loader;
    struct profile *profile;
    struct region_tally *tallies; /* as profile.regions */
    size_t capacity;
    struct region_tally empty;
    double calls_of_no_thread; /* left out by a filter on threads, since several shared the tally */
    struct measurement *measurements;
    size_t measurement_count;
    size_t measurement_capacity;
};

/* Always runs. It names the regions for every report; its state is a struct regions. */
extern const struct observer regions_observer;

#endif
