/* Turns the heap's blocks and sites into the profile's metrics. */
#include <math.h>

#include "analyzer/analyses/memory/frames.h"
#include "analyzer/analyses/memory/heap_state.h"
#include "analyzer/base/alloc.h"

enum {
    /* Sampling noise explains a difference of up to this many standard errors. */
    MAX_DEVIATIONS = 4
};

/* A peak is rough if its standard error is above this share of it. */
static const double rough_share = 0.05;

static void add_if_any(struct heap *heap, enum metric metric, const struct sample_context *context,
                       struct weight weight)
{
    if (weight.samples)
        loader_add(heap->loader, metric, context, weight);
}

/* The stack that a site's live bytes are shown under. */
static enum loader_stack live_stack(struct heap *heap, const struct heap_site *site)
{
    const char *holder =
        frames_runtime_label(heap->loader, heap->now.process->dump, site->context.stack);
    return holder ? loader_label(heap->loader, 0, NODE_LABEL, holder)
                  : loader_stack_of(site->context.stack);
}

/* A report has the live blocks that its window allocated. A follower has all that are in use. */
static void add_live(struct heap *heap)
{
    struct heap_process *now = &heap->now;
    const struct query *query = &heap->profile->query;
    if (query->follower && now->process->dump->header.end != DUMP_END_NONE && !query->filter.to_ns)
        return;
    AUTO_FREE enum loader_stack *stacks = xcalloc(now->sites.count, sizeof(*stacks));
    for (size_t i = 0; i < now->sites.count; i++)
        if (now->sites.items[i].live.samples &&
            (now->sites.items[i].is_in_window || query->follower))
            stacks[i] = live_stack(heap, &now->sites.items[i]);
    for (uint32_t id = 1; id < now->blocks.count; id++) {
        if (!block_table_is_live(&now->blocks, id))
            continue;
        struct block block = heap_block_in(now, id, false);
        struct heap_site *site = &now->sites.items[block.site];
        /* A site's chunks make up for what pools have taken, each as far as it can. */
        struct weight weight = block_weight(&block);
        weight_add(&weight, site->in_pools);
        site->in_pools = (struct weight){.value = fmin(weight.value, 0)};
        weight.value = fmax(weight.value, 0);
        if (query->follower && !site->is_in_window)
            block.context.time_ns = query->filter.from_ns;
        if (site->is_in_window || query->follower)
            loader_add_to(heap->loader, METRIC_LIVE, &block.context, stacks[block.site], weight);
    }
}

/*
 * Blocks below a page are resident, so they cannot exceed the peak RSS. Returns the bytes by which
 * they still do, once `excess` is off the peak. More than noise explains is left alone: then they
 * were swapped out, or never touched.
 */
static double excess_over_rss(struct heap *heap, double excess, double variance)
{
    const struct heap_process *now = &heap->now;
    double ceiling = now->resident.ceiling, noise = MAX_DEVIATIONS * sqrt(variance);
    double over = now->peak_bytes - excess - ceiling;
    double small_over = now->small_bytes_at_peak - excess - ceiling;
    if (ceiling <= 0 || over <= 0 || small_over > noise)
        return 0;
    if (over <= noise && sqrt(variance) > rough_share * now->peak_bytes)
        heap->caveats.rough_peak_in = now->process;
    return fmax(small_over, 0);
}

/* How much higher than `peak` the heap can have been. The RSS tells that for resident blocks. */
static double room_above(const struct heap_process *now, double peak)
{
    double not_small = now->noise.bytes_at_peak - now->small_bytes_at_peak;
    return now->resident.ceiling > 0 ? fmax(now->resident.ceiling - peak, 0) + not_small : INFINITY;
}

/*
 * Removes the sampling bias from the peak. Each site gives up a part of the excess in proportion to
 * its variance. The peak stays at least the live bytes, and the peak of the always recorded blocks.
 */
static void correct_peak(struct heap *heap)
{
    struct heap_process *now = &heap->now;
    double variance = 0;
    for (size_t i = 0; i < now->sites.count; i++)
        variance += now->sites.items[i].peak.variance;
    if (variance <= 0)
        return;
    struct peak_correction correction = peak_noise_correction(&now->noise);
    correction.excess +=
        excess_over_rss(heap, correction.excess, variance * correction.variance_factor);
    double least = fmax(now->certain_peak_bytes, now->live_bytes);
    double excess = fmin(correction.excess, now->peak_bytes - least);
    double room = room_above(now, now->peak_bytes - excess);
    for (size_t i = 0; i < now->sites.count; i++) {
        struct weight *peak = &now->sites.items[i].peak;
        peak->value = round(fmax(peak->value - excess * peak->variance / variance, 0));
        /* A site that was mostly noise would otherwise keep the error of what it has lost. */
        double most_error = peak->value + room;
        peak->variance = fmin(peak->variance * correction.variance_factor, most_error * most_error);
    }
}

static void add_live_block(struct heap_process *now, const struct block *block)
{
    struct heap_site *site = &now->sites.items[block->site];
    struct heap_site *chunks =
        block->flags & BLOCK_IN_CHUNK ? &now->sites.items[block->chunk.site] : NULL;
    weight_add(&site->live, block_weight(block));
    if (chunks)
        weight_add(&chunks->in_pools, block_chunk_weight(block));
    if (block->epoch >= now->epoch)
        return;
    weight_add(&site->peak, block_weight(block));
    if (chunks)
        weight_add(&chunks->peak, block_chunk_weight(block));
}

void heap_add_live_and_peak(struct heap *heap)
{
    struct heap_process *now = &heap->now;
    for (size_t i = 0; i < now->sites.count; i++)
        if (now->sites.items[i].peak_epoch != now->epoch)
            now->sites.items[i].peak = (struct weight){0};
    for (uint32_t id = 1; id < now->blocks.count; id++) {
        if (!block_table_is_live(&now->blocks, id))
            continue;
        struct block block = heap_block_in(now, id, false);
        add_live_block(now, &block);
    }
    correct_peak(heap);
    for (size_t i = 0; i < now->sites.count; i++) {
        struct heap_site *site = &now->sites.items[i];
        struct sample_context context = site->context;
        context.time_ns = now->peak_ns;
        /* Pools may seem to have taken more than their chunks hold. */
        site->peak.value = fmax(site->peak.value, 0);
        add_if_any(heap, METRIC_PEAK, &context, site->peak);
    }
    if (heap->profile->gathered & METRIC_BIT(METRIC_LIVE))
        add_live(heap);
}

void heap_add_site_totals(struct heap *heap)
{
    for (size_t i = 0; i < heap->now.sites.count; i++) {
        const struct heap_site *site = &heap->now.sites.items[i];
        if (!site->is_in_window)
            continue;
        add_if_any(heap, METRIC_ALLOC, &site->context, site->bytes);
        add_if_any(heap, METRIC_ALLOCS, &site->context, site->count);
        add_if_any(heap, METRIC_TEMP, &site->context, site->temporary);
    }
}
