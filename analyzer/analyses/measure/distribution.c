#include "analyzer/analyses/measure/distribution.h"

#include <math.h>

#include "analyzer/base/alloc.h"

static const double clock_step_ns = 12;

void distribution_add(struct distribution *distribution, double ns, double count)
{
    if (count > 0)
        *ARRAY_PUSH(distribution->items, distribution->count, distribution->capacity) =
            (struct histogram_bin){count, count * ns};
}

void distribution_merge(struct distribution *distribution, const struct distribution *other)
{
    for (size_t i = 0; i < other->count; i++)
        *ARRAY_PUSH(distribution->items, distribution->count, distribution->capacity) =
            other->items[i];
}

void distribution_deinit(struct distribution *distribution)
{
    free(distribution->items);
    *distribution = (struct distribution){0};
}

static int compare(const void *left, const void *right)
{
    const struct histogram_bin *a = left, *b = right;
    return COMPARE(a->sum / a->count, b->sum / b->count);
}

double distribution_quantile(struct distribution *distribution, double share)
{
    if (!distribution->count)
        return NAN;
    qsort(distribution->items, distribution->count, sizeof *distribution->items, compare);
    return histogram_bins_quantile(distribution->items, distribution->count, share);
}

double distribution_median(struct distribution *distribution)
{
    double median = distribution_quantile(distribution, 0.5);
    double sum = 0;
    double count = 0;
    for (size_t i = 0; i < distribution->count; i++) {
        const struct histogram_bin *item = &distribution->items[i];
        if (fabs(item->sum / item->count - median) <= clock_step_ns) {
            sum += item->sum;
            count += item->count;
        }
    }
    return count > 0 ? sum / count : median;
}
