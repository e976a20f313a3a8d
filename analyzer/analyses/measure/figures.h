/* The totals of a run, as `profinj stat` shows them, and the bottleneck that they point to. */
#ifndef PROFINJ_ANALYSES_MEASURE_FIGURES_H
#define PROFINJ_ANALYSES_MEASURE_FIGURES_H

#include <sys/resource.h>

#include "analyzer/analyses/measure/counters.h"

enum figure {
    FIGURE_ELAPSED,
    FIGURE_CPU,
    FIGURE_USER,
    FIGURE_KERNEL,
    FIGURE_RUNNABLE,
    FIGURE_CPUS,
    FIGURE_FAULTS,
    FIGURE_MAJOR_FAULTS,
    FIGURE_SWITCHES,
    FIGURE_INVOLUNTARY_SWITCHES,
    FIGURE_PEAK_RESIDENT,
    FIGURE_ALLOCATIONS,
    FIGURE_ALLOCATED,
    FIGURE_IPC,
    FIGURE_FIRST_COUNTER, /* then one for each of counters.items */
    FIGURE_COUNT = FIGURE_FIRST_COUNTER + DUMP_MAX_COUNTERS,
};

/* What is unknown is NAN. */
struct figures {
    double values[FIGURE_COUNT];
    bool estimates_allocations;
};

/* Makes a query gather what figures_of() needs. */
void figures_prepare(struct query *query);

/* Makes a query gather only what figures_counted_allocations() needs. */
void figures_count_allocations(struct query *query);

/* The library's own counts. False unless they cover just what the metrics alloc and allocs do. */
bool figures_counted_allocations(const struct profile *profile, double *blocks, double *bytes);

/* `profile` may be NULL, for a program that could not be recorded. */
struct figures figures_of(const struct profile *profile);

/* Overrides the totals with those from wait4(), which also cover unrecorded child processes. */
void figures_set_usage(struct figures *figures, uint64_t elapsed_ns, const struct rusage *usage);

struct figures figures_mean(const struct figures *runs, size_t count);

/* One figure over several runs. */
struct spread {
    double mean;
    double deviation; /* NAN for one run */
    double min;
    double max;
};

struct spread figures_spread(const struct figures *runs, size_t count, size_t figure);

enum bottleneck {
    BOTTLENECK_COMPUTING,
    BOTTLENECK_MEMORY, /* few instructions per cycle */
    BOTTLENECK_KERNEL,
    BOTTLENECK_BLOCKED,
};

/* What limits a run's speed, with the figures that show it. */
struct run_verdict {
    enum bottleneck bottleneck;
    bool is_too_short; /* for the kernel's split into user and kernel time to be reliable */
    double cpu_ns;
    double blocked_share; /* of the elapsed time */
    double kernel_share;  /* of the CPU time */
    double ipc;           /* NAN without hardware counters */
};

struct run_verdict figures_judge(const struct figures *figures);

#endif
