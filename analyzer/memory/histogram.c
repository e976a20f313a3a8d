#include "analyzer/memory/histogram.h"

#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"

enum {
    FRACTION_BITS = 2
};

static unsigned bin_of(uint64_t number)
{
    unsigned shift = 63 - FRACTION_BITS - __builtin_clzll(number | 1 << FRACTION_BITS);
    return (shift << FRACTION_BITS) + (number >> shift);
}

static __attribute__((noinline)) void widen(struct histogram *histogram, unsigned bin)
{
    unsigned first = histogram->count && histogram->first < bin ? histogram->first : bin;
    unsigned end = histogram->first + histogram->count;
    end = end > bin ? end : bin + 1;
    struct histogram_bin *bins = xcalloc(end - first, sizeof(*bins));
    if (histogram->count)
        memcpy(bins + (histogram->first - first), histogram->bins,
               histogram->count * sizeof(*bins));
    free(histogram->bins);
    *histogram = (struct histogram){bins, first, end - first};
}

static inline void add_to_bin(struct histogram *histogram, unsigned bin, struct histogram_bin part)
{
    if (bin - histogram->first >= histogram->count)
        widen(histogram, bin);
    histogram->bins[bin - histogram->first].count += part.count;
    histogram->bins[bin - histogram->first].sum += part.sum;
}

void histogram_deinit(struct histogram *histogram)
{
    free(histogram->bins);
    *histogram = (struct histogram){0};
}

void histogram_add(struct histogram *histogram, uint64_t number, double count)
{
    add_to_bin(histogram, bin_of(number), (struct histogram_bin){count, count * (double)number});
}

void histogram_merge(struct histogram *histogram, const struct histogram *other)
{
    for (unsigned i = 0; i < other->count; i++)
        add_to_bin(histogram, other->first + i, other->bins[i]);
}

double histogram_typical(const struct histogram *histogram)
{
    double total = 0, below = 0;
    for (unsigned i = 0; i < histogram->count; i++)
        total += histogram->bins[i].count;
    for (unsigned i = 0; i < histogram->count; i++) {
        below += histogram->bins[i].count;
        if (below >= total / 2)
            return histogram->bins[i].sum / histogram->bins[i].count;
    }
    return NAN;
}
