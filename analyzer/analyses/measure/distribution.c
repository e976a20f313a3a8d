#include "analyzer/analyses/measure/distribution.h"

#include <math.h>

#include "analyzer/base/alloc.h"

static const double clock_step_ns = 12;

void distribution_add(struct distribution *distribution, double ns, double count)
{
    if (count > 0)
        *ARRAY_PUSH(distribution->items, distribution->count, distribution->capacity) =
            (struct occurrence){ns, count};
}

void distribution_merge(struct distribution *distribution, const struct distribution *other)
{
    for (size_t i = 0; i < other->count; i++)
        distribution_add(distribution, other->items[i].ns, other->items[i].count);
}

void distribution_deinit(struct distribution *distribution)
{
    free(distribution->items);
    *distribution = (struct distribution){0};
}

static int compare(const void *left, const void *right)
{
    const struct occurrence *a = left;
    const struct occurrence *b = right;
    return (a->ns > b->ns) - (a->ns < b->ns);
}

double distribution_quantile(struct distribution *distribution, double share)
{
    if (!distribution->count)
        return NAN;
    qsort(distribution->items, distribution->count, sizeof *distribution->items, compare);
    double total = 0;
    for (size_t i = 0; i < distribution->count; i++)
        total += distribution->items[i].count;
    size_t at = 0;
    double passed = distribution->items[0].count;
    while (passed < share * total && at + 1 < distribution->count)
        passed += distribution->items[++at].count;
    return distribution->items[at].ns;
}

double distribution_median(struct distribution *distribution)
{
    double median = distribution_quantile(distribution, 0.5);
    double sum = 0;
    double count = 0;
    for (size_t i = 0; i < distribution->count; i++) {
        const struct occurrence *item = &distribution->items[i];
        if (fabs(item->ns - median) <= clock_step_ns) {
            sum += item->ns * item->count;
            count += item->count;
        }
    }
    return count > 0 ? sum / count : median;
}
