/* Enough about a set of numbers to give a typical one. Starts as all zero. */
#ifndef PROFINJ_ANALYSES_MEMORY_HISTOGRAM_H
#define PROFINJ_ANALYSES_MEMORY_HISTOGRAM_H

#include <stddef.h>
#include <stdint.h>

struct histogram_bin {
    double count;
    double sum;
};

/* Four bins to each doubling. Only those from the least number to the greatest exist. */
struct histogram {
    struct histogram_bin *bins;
    uint16_t first;
    uint16_t count;
};

void histogram_deinit(struct histogram *histogram);
void histogram_add(struct histogram *histogram, uint64_t number, double count);
void histogram_merge(struct histogram *histogram, const struct histogram *other);

/* The mean of the bin that holds the median, so exact where all are equal. NAN if it is empty. */
double histogram_typical(const struct histogram *histogram);

static inline unsigned histogram_bin_of(uint64_t number)
{
    const unsigned fraction_bits = 2;
    unsigned shift = (63 ^ __builtin_clzll(number | 1 << fraction_bits)) - fraction_bits;
    return (shift << fraction_bits) + (number >> shift);
}

/* These two are a faster histogram_add. The first gives NULL unless the number's bin exists. */
static inline struct histogram_bin *histogram_find(const struct histogram *histogram,
                                                   uint64_t number)
{
    unsigned index = histogram_bin_of(number) - histogram->first;
    return index < histogram->count ? &histogram->bins[index] : NULL;
}

static inline void histogram_bin_add(struct histogram_bin *bin, double number, double count)
{
    bin->count += count;
    bin->sum += count * number;
}

#endif
