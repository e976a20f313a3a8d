/* Blocks that were not watched are taken to be like those from the same stack that were. */
#include <math.h>

#include "analyzer/analyses/memory/residency_state.h"
#include "analyzer/base/alloc.h"

struct untouched_site {
    struct weight watched;
    double unwatched_bytes;
};

/* Sums over a stack's watched blocks, of w, w x, w^2, w^2 x and w^2 x^2: see ratio_variance. */
struct untouched_ratio {
    double bytes;
    double untouched;
    double squares[3];
};

static struct untouched_site *site_of(struct untouched *untouched, const struct block *block)
{
    untouched->sites = array_reserve(untouched->sites, sizeof(*untouched->sites), block->site + 1,
                                     &untouched->site_capacity);
    return &untouched->sites[block->site];
}

/* Reserved address space was never meant to be touched, and a revived block has been counted. */
static bool counts(const struct block *block)
{
    return !(block->flags & (DUMP_MAP_NO_ACCESS | BLOCK_REVIVED));
}

void untouched_add_watched(struct untouched *untouched, const struct block *block, uint64_t size,
                           double resident, double weight)
{
    if (!counts(block) || !size)
        return;
    double absent = fmax((double)size - resident, 0);
    if (absent > 0)
        weight_add(&site_of(untouched, block)->watched, weight_of_sample(absent, block->chance));

    untouched->ratios = array_reserve(untouched->ratios, sizeof(*untouched->ratios),
                                      block->context.stack + 1, &untouched->ratio_capacity);
    struct untouched_ratio *ratio = &untouched->ratios[block->context.stack];
    double bytes = (double)size * weight, share = absent / (double)size;
    ratio->bytes += bytes;
    ratio->untouched += bytes * share;
    ratio->squares[0] += bytes * bytes;
    ratio->squares[1] += bytes * bytes * share;
    ratio->squares[2] += bytes * bytes * share * share;
}

void untouched_add_unwatched(struct untouched *untouched, const struct block *block, uint64_t size)
{
    if (counts(block))
        site_of(untouched, block)->unwatched_bytes += (double)size / block->chance;
}

/* Of a mean of shares x with weights w: the sum of w^2 (x - mean)^2, over (the sum of w)^2. */
static double ratio_variance(const struct untouched_ratio *ratio, double mean)
{
    double sum = ratio->squares[2] - 2 * mean * ratio->squares[1] + mean * mean * ratio->squares[0];
    return fmax(sum, 0) / (ratio->bytes * ratio->bytes);
}

static struct weight estimate(const struct untouched *untouched, enum dump_stack stack,
                              double bytes)
{
    if (stack >= untouched->ratio_capacity || untouched->ratios[stack].bytes <= 0)
        return (struct weight){0};
    const struct untouched_ratio *ratio = &untouched->ratios[stack];
    double mean = ratio->untouched / ratio->bytes;
    return (struct weight){bytes * mean, bytes * bytes * ratio_variance(ratio, mean), 0};
}

void untouched_flush(struct untouched *untouched, const struct heap *heap, struct loader *loader)
{
    size_t count;
    const struct heap_site *sites = heap_sites(heap, &count);
    for (size_t i = 0; i < count && i < untouched->site_capacity; i++) {
        struct weight weight = untouched->sites[i].watched;
        weight_add(&weight, estimate(untouched, sites[i].context.stack,
                                     untouched->sites[i].unwatched_bytes));
        if (weight.value > 0)
            loader_add(loader, METRIC_UNTOUCHED, &sites[i].context, weight);
    }
    free(untouched->sites);
    free(untouched->ratios);
    *untouched = (struct untouched){0};
}
