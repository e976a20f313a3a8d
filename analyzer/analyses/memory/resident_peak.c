#include <math.h>

#include "analyzer/analyses/memory/residency_state.h"

/* Moves bytes from RESIDENT_REST to another part, at most as many as are left. */
static void take(struct resident_peak *peak, enum resident_part part, double bytes)
{
    uint64_t *rest = &peak->parts[RESIDENT_REST];
    uint64_t taken = bytes >= (double)*rest ? *rest : (uint64_t)fmax(bytes, 0);
    peak->parts[part] += taken;
    *rest -= taken;
}

/*
 * The figures may add up to more than the RSS: some are estimates, and mincore reports a page that
 * was only read as resident though the RSS excludes it. So the most reliable parts go first.
 */
struct resident_peak resident_split(const struct rss_snapshot_record *rss_snapshot,
                                    double heap_bytes, const struct watched_totals *watched)
{
    struct resident_peak peak = {.bytes = rss_snapshot->resident,
                                 .seen_bytes = rss_snapshot->resident};
    peak.parts[RESIDENT_REST] = rss_snapshot->resident;
    double shared = fmin(watched->in_shared_mappings, (double)rss_snapshot->shared);
    double allocator = (double)rss_snapshot->allocator - watched->in_break;
    double in_use = fmax(heap_bytes - watched->untouched_in_blocks, 0);
    if (rss_snapshot->allocator)
        in_use = fmin(in_use, allocator);
    take(&peak, RESIDENT_FILES, (double)rss_snapshot->shared - shared);
    take(&peak, RESIDENT_STACKS, (double)rss_snapshot->stacks);
    take(&peak, RESIDENT_DATA, (double)rss_snapshot->program_data);
    take(&peak, RESIDENT_MAPPINGS, watched->in_private_mappings + shared);
    take(&peak, RESIDENT_HEAP, in_use);
    take(&peak, RESIDENT_ALLOCATOR, allocator - in_use);
    return peak;
}
