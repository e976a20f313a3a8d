/* A histogram of weighted numbers, such as sizes or lifetimes. Starts as all zero. */
#ifndef PROFINJ_BASE_HISTOGRAM_H
#define PROFINJ_BASE_HISTOGRAM_H

#include <stddef.h>

#include "preload/common/histogram.h"

enum {
    HISTOGRAM_BIN_BITS = 2
};

struct histogram_bin {
    double count;
    double sum;
};

/* Four bins to each power of two. Only the bins from the least number to the greatest exist. */
struct histogram {
    struct histogram_bin *bins;
    uint16_t first;
    uint16_t count;
};

void histogram_deinit(struct histogram *histogram);
void histogram_add(struct histogram *histogram, uint64_t number, double count);
void histogram_merge(struct histogram *histogram, const struct histogram *other);

/* The mean of the bin that holds a quantile, or NAN if there are no bins. They must be sorted. */
double histogram_bins_quantile(const struct histogram_bin *bins, size_t count, double share);

/* The median, which is exact if all numbers are equal. */
static inline double histogram_typical(const struct histogram *histogram)
{
    return histogram_bins_quantile(histogram->bins, histogram->count, 0.5);
}

/* These two are an inline histogram_add. The first returns NULL if the bin does not exist yet. */
static inline struct histogram_bin *histogram_find(const struct histogram *histogram,
                                                   uint64_t number)
{
    unsigned index = histogram_index(number, HISTOGRAM_BIN_BITS) - histogram->first;
    return index < histogram->count ? &histogram->bins[index] : NULL;
}

static inline void histogram_bin_add(struct histogram_bin *bin, double number, double count)
{
    bin->count += count;
    bin->sum += count * number;
}

#endif
