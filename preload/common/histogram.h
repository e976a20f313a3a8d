/*
 * The buckets of a histogram of durations. Each row covers one power of two in 64 equal columns, so
 * a bucket's middle is within 0.8% of any value in it. The analyzer includes this file too.
 */
#ifndef PROFINJ_COMMON_HISTOGRAM_H
#define PROFINJ_COMMON_HISTOGRAM_H

#include <stdint.h>

enum {
    HISTOGRAM_COLUMN_BITS = 6,
    HISTOGRAM_COLUMNS = 1 << HISTOGRAM_COLUMN_BITS,
    HISTOGRAM_ROWS = 64 - HISTOGRAM_COLUMN_BITS + 1,
};

struct bucket {
    unsigned row;
    unsigned column;
};

/* The first two rows have a bucket for each value. */
static inline unsigned histogram_row_shift(unsigned row)
{
    return row ? row - 1 : 0;
}

static inline struct bucket histogram_bucket(uint64_t value)
{
    unsigned row = 64 - HISTOGRAM_COLUMN_BITS - __builtin_clzll(value | (HISTOGRAM_COLUMNS - 1));
    return (struct bucket){row, (value >> histogram_row_shift(row)) % HISTOGRAM_COLUMNS};
}

/* The middle of the values in a bucket. */
static inline double histogram_value(struct bucket bucket)
{
    uint64_t width = UINT64_C(1) << histogram_row_shift(bucket.row);
    uint64_t low = (bucket.column + (bucket.row ? HISTOGRAM_COLUMNS : 0)) * width;
    return (double)low + (double)(width - 1) / 2;
}

#endif
