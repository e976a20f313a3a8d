/* Turns the heap's blocks and sites into the profile's metrics. */
#include <math.h>

#include "analyzer/analyses/memory/frames.h"
#include "analyzer/analyses/memory/heap_state.h"
#include "analyzer/base/alloc.h"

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

static void add_live(struct heap *heap)
{
    struct heap_process *now = &heap->now;
    AUTO_FREE enum loader_stack *stacks = xcalloc(now->sites.count, sizeof(*stacks));
    for (size_t i = 0; i < now->sites.count; i++)
        if (now->sites.items[i].live.samples && now->sites.items[i].is_in_window)
            stacks[i] = live_stack(heap, &now->sites.items[i]);
    for (uint32_t id = 1; id < now->blocks.count; id++) {
        const struct block *block = &now->blocks.blocks[id];
        if (!(block->flags & BLOCK_LIVE) || !now->sites.items[block->site].is_in_window)
            continue;
        loader_add_to(heap->loader, METRIC_LIVE, &block->context, stacks[block->site],
                      block_weight(block));
    }
}

/*
 * Removes the sampling bias from the peak. Each site gives up a part of the excess in proportion to
 * its variance. The peak stays at least the live bytes, and the peak of the always recorded blocks.
 */
static void correct_peak(struct heap_process *now)
{
    double variance = 0;
    for (size_t i = 0; i < now->sites.count; i++)
        variance += now->sites.items[i].peak.variance;
    if (variance <= 0)
        return;
    struct peak_correction correction =
        peak_noise_correction(&now->noise, (double)now->process->dump->header.heap_period);
    double least = fmax(now->certain_peak_bytes, now->live_bytes);
    double excess = fmin(correction.excess, now->peak_bytes - least);
    for (size_t i = 0; i < now->sites.count; i++) {
        struct weight *peak = &now->sites.items[i].peak;
        peak->value = round(fmax(peak->value - excess * peak->variance / variance, 0));
        peak->variance *= correction.variance_factor;
    }
}

void heap_add_live_and_peak(struct heap *heap)
{
    struct heap_process *now = &heap->now;
    for (size_t i = 0; i < now->sites.count; i++)
        if (now->sites.items[i].peak_epoch != now->epoch)
            now->sites.items[i].peak = (struct weight){0};
    for (uint32_t id = 1; id < now->blocks.count; id++) {
        const struct block *block = &now->blocks.blocks[id];
        if (!(block->flags & BLOCK_LIVE))
            continue;
        weight_add(&now->sites.items[block->site].live, block_weight(block));
        if (block->epoch < now->epoch)
            weight_add(&now->sites.items[block->site].peak, block_weight(block));
    }
    correct_peak(now);
    for (size_t i = 0; i < now->sites.count; i++) {
        struct sample_context context = now->sites.items[i].context;
        context.time_ns = now->peak_ns;
        add_if_any(heap, METRIC_PEAK, &context, now->sites.items[i].peak);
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
