/* The metric `untouched`. Unwatched blocks are estimated from their stack's watched blocks. */
#include <math.h>

#include "analyzer/analyses/memory/residency_state.h"

/* Reserved address space is not meant to be touched. A restored block was counted already. */
static bool counts(const struct block *block)
{
    return !(block->flags & (DUMP_MAP_NO_ACCESS | BLOCK_RESTORED));
}

void untouched_add_watched(struct residency *residency, const struct block *block, uint64_t size,
                           double resident, double weight)
{
    if (!counts(block) || !size)
        return;
    double absent = fmax((double)size - resident, 0);
    if (absent > 0)
        weight_add(&heap_sites(residency->heap)->items[block->site].untouched,
                   weight_of_sample(absent, block->chance));

    struct watch_sums *sums = &residency->sums[block->context.stack];
    double bytes = (double)size * weight, share = absent / (double)size;
    sums->ended_bytes += bytes;
    sums->untouched += bytes * share;
    sums->squares[0] += bytes * bytes;
    sums->squares[1] += bytes * bytes * share;
    sums->squares[2] += bytes * bytes * share * share;
}

void untouched_add_unwatched(struct residency *residency, const struct block *block, uint64_t size)
{
    if (counts(block))
        heap_sites(residency->heap)->items[block->site].unwatched_bytes +=
            (double)size / block->chance;
}

/* The variance of a weighted mean is the sum of w^2 (x - mean)^2, over (the sum of w)^2. */
static struct weight estimate(const struct watch_sums *sums, double bytes)
{
    if (sums->ended_bytes <= 0)
        return (struct weight){0};
    double mean = sums->untouched / sums->ended_bytes;
    double sum = sums->squares[2] - 2 * mean * sums->squares[1] + mean * mean * sums->squares[0];
    double variance = fmax(sum, 0) / (sums->ended_bytes * sums->ended_bytes);
    return (struct weight){bytes * mean, bytes * bytes * variance, .samples = 0};
}

void untouched_add_to_profile(const struct residency *residency)
{
    const struct heap_sites *sites = heap_sites(residency->heap);
    for (size_t i = 0; i < sites->count; i++) {
        const struct heap_site *site = &sites->items[i];
        struct weight weight = site->untouched;
        weight_add(&weight, estimate(&residency->sums[site->context.stack], site->unwatched_bytes));
        if (weight.value > 0)
            loader_add(residency->loader, METRIC_UNTOUCHED, &site->context, weight);
    }
}
