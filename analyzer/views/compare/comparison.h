/* The change in one metric between two profiles, and whether it exceeds the sampling error. */
#ifndef PROFINJ_VIEWS_COMPARE_COMPARISON_H
#define PROFINJ_VIEWS_COMPARE_COMPARISON_H

#include "analyzer/profile/rows.h"
#include "analyzer/views/compare/matching.h"
#include "analyzer/views/compare/repetitions.h"

/* One figure on both sides. NAN is unknown. With repetitions, each side is their mean. */
struct change {
    struct weight sides[SIDE_COUNT];
    /* These are 0 where the spread of the repetitions is not known. */
    size_t repetitions[SIDE_COUNT];
    double squares[SIDE_COUNT]; /* the sum of the squares of the repetitions' figures */
};

double change_amount(const struct change *change);

/* The amount over the figure before: 0.1 is 10% more. Infinite where that was 0. */
double change_ratio(const struct change *change);

/* Half the width of the amount's 95% interval. */
double change_error(const struct change *change);

bool change_is_significant(const struct change *change);

struct changed_total {
    const char *name;  /* "elapsed" */
    const char *title; /* "Elapsed time" */
    enum metric_unit unit;
    bool is_sampled; /* otherwise the kernel measured it, and no filter but --pid applies */
    struct change change;
};

struct changed_row {
    struct row row;         /* identifies it; from AFTER unless only BEFORE has it */
    enum side side;         /* that `row` is from */
    const char *group_name; /* see matched_function */
    struct change self;
    struct change total;
};

enum {
    COMPARISON_MAX_TOTALS = 8
};

struct comparison {
    struct profile *profiles[SIDE_COUNT];
    struct repetitions repetitions[SIDE_COUNT];
    enum metric metric;
    struct rows_options options;
    struct matching matching;
    struct change overall;                              /* of the metric */
    struct changed_total totals[COMPARISON_MAX_TOTALS]; /* the first is `overall` */
    size_t total_count;
    struct changed_row *rows; /* significant changes first, and then by their size */
    size_t row_count;
    size_t untrimmed_count;
};

static inline bool comparison_has_repetitions(const struct comparison *comparison)
{
    return comparison->repetitions[BEFORE].count > 1 || comparison->repetitions[AFTER].count > 1;
}

/*
 * Both profiles must have gathered `metric` with at least DETAIL_PROCESSES, and outlive the
 * comparison. It turns their series into the means of their repetitions.
 */
void comparison_init(struct comparison *comparison, struct profile *before, struct profile *after,
                     enum metric metric, const struct rows_options *options);
void comparison_deinit(struct comparison *comparison);

#endif
