#include "analyzer/base/histogram.h"

#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"

static void widen(struct histogram *histogram, unsigned bin)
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

static struct histogram_bin *make_bin(struct histogram *histogram, unsigned bin)
{
    if (bin - histogram->first >= histogram->count)
        widen(histogram, bin);
    return &histogram->bins[bin - histogram->first];
}

void histogram_deinit(struct histogram *histogram)
{
    free(histogram->bins);
    *histogram = (struct histogram){0};
}

void histogram_add(struct histogram *histogram, uint64_t number, double count)
{
    histogram_bin_add(make_bin(histogram, histogram_index(number, HISTOGRAM_BIN_BITS)),
                      (double)number, count);
}

void histogram_merge(struct histogram *histogram, const struct histogram *other)
{
    for (unsigned i = 0; i < other->count; i++) {
        struct histogram_bin *bin = make_bin(histogram, other->first + i);
        bin->count += other->bins[i].count;
        bin->sum += other->bins[i].sum;
    }
}

double histogram_bins_quantile(const struct histogram_bin *bins, size_t count, double share)
{
    double total = 0, below = 0;
    for (size_t i = 0; i < count; i++)
        total += bins[i].count;
    for (size_t i = 0; i < count; i++) {
        below += bins[i].count;
        if (below >= share * total)
            return bins[i].sum / bins[i].count;
    }
    return NAN;
}
