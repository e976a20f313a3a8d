/* --top, --min-percent and --min-samples, for rows that rows.h does not make. */
#ifndef PROFINJ_VIEWS_CALLS_TRIM_H
#define PROFINJ_VIEWS_CALLS_TRIM_H

#include "analyzer/profile/rows.h"

static inline bool trim_keeps(const struct rows_options *trim, struct weight part,
                              struct weight whole)
{
    return part.samples >= trim->min_samples && part.value * 100 >= whole.value * trim->min_percent;
}

static inline size_t trim_count(const struct rows_options *trim, size_t count)
{
    return trim->top && trim->top < count ? trim->top : count;
}

#endif
