/*
 * Log-linear histogram buckets, as in HdrHistogram: each power of two is cut into equal parts. In
 * the dump, a row is one power of two and has 64 columns, so the middle of a bucket is within 0.8%
 * of any value in it.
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

/* With 2^bits buckets to each power of two. A value below 2^(bits + 1) is its own index. */
static inline unsigned histogram_index(uint64_t value, unsigned bits)
{
    unsigned shift = (63 ^ __builtin_clzll(value | 1U << bits)) - bits;
    return (shift << bits) + (value >> shift);
}

static inline struct bucket histogram_bucket(uint64_t value)
{
    unsigned index = histogram_index(value, HISTOGRAM_COLUMN_BITS);
    return (struct bucket){index / HISTOGRAM_COLUMNS, index % HISTOGRAM_COLUMNS};
}

/* The middle of the values in a bucket. */
static inline double histogram_value(struct bucket bucket)
{
    uint64_t width = UINT64_C(1) << (bucket.row ? bucket.row - 1 : 0);
    uint64_t low = (bucket.column + (bucket.row ? HISTOGRAM_COLUMNS : 0)) * width;
    return (double)low + (double)(width - 1) / 2;
}

#endif
