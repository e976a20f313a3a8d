/* The residency observer, and the breakdown of peak RSS. */
#include <math.h>

#include "analyzer/analyses/memory/residency_state.h"
#include "analyzer/base/alloc.h"

enum {
    NOTABLE_BYTES = 16 << 20
};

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
static struct resident_peak split_rss(const struct rss_snapshot_record *rss, double heap_bytes,
                                      const struct watched_totals *watched)
{
    struct resident_peak peak = {.bytes = rss->resident, .seen_bytes = rss->resident};
    peak.parts[RESIDENT_REST] = rss->resident;
    double shared = fmin(watched->in_shared_mappings, (double)rss->shared);
    double allocator = (double)rss->allocator - watched->in_break;
    double in_use = fmax(heap_bytes - watched->untouched_in_blocks, 0);
    if (rss->allocator)
        in_use = fmin(in_use, allocator);
    take(&peak, RESIDENT_FILES, (double)rss->shared - shared);
    take(&peak, RESIDENT_STACKS, (double)rss->stacks);
    take(&peak, RESIDENT_DATA, (double)rss->program_data);
    take(&peak, RESIDENT_MAPPINGS, watched->in_private_mappings + shared);
    take(&peak, RESIDENT_HEAP, in_use);
    take(&peak, RESIDENT_ALLOCATOR, allocator - in_use);
    return peak;
}

/* A status record has less detail than an RSS snapshot, so it is used only if there is none. */
static void consider_peak(struct residency *residency, const struct record *record)
{
    const struct filter *filter = &residency->profile->query.filter;
    uint64_t time_ns = record->context.time_ns;
    bool is_rss_snapshot = record->kind == DUMP_RSS_SNAPSHOT;
    struct rss_snapshot_record rss =
        is_rss_snapshot ? record->rss_snapshot
                        : (struct rss_snapshot_record){.resident = record->status.resident,
                                                       .shared = record->status.resident_shared};
    if (!rss.resident || time_ns < filter->from_ns || time_ns > filter_end_ns(filter))
        return;
    bool is_higher = rss.resident > residency->peak.bytes;
    if (is_rss_snapshot == residency->peak.has_rss_snapshot ? !is_higher : !is_rss_snapshot)
        return;
    residency->peak = split_rss(&rss, heap_live_bytes(residency->heap), &residency->totals);
    residency->peak.seen_ns = time_ns;
    residency->peak.has_rss_snapshot = is_rss_snapshot;
}

static void residency_record(void *state, const struct record *record)
{
    struct residency *residency = state;
    if (record->kind == DUMP_RSS_SNAPSHOT)
        residency->rss_snapshot_ns = record->context.time_ns;
    if (record->kind == DUMP_RESIDENT)
        watches_read(residency, &record->resident);
    else
        consider_peak(residency, record);
}

static void residency_begin(void *state, struct profile_process *process)
{
    struct residency *residency = state;
    residency->sums = xcalloc(process->dump->node_count, sizeof(*residency->sums));
    residency->rss_snapshot_ns = 0;
}

static void finish_peak(struct residency *residency, const struct profile_process *process)
{
    const struct filter *filter = &residency->profile->query.filter;
    struct resident_peak *peak = &residency->peak;
    bool is_whole =
        filter->from_ns <= process->start_ns && process->end_ns <= filter_end_ns(filter);
    if (is_whole && process->status.peak_resident > peak->bytes) {
        peak->parts[RESIDENT_REST] += process->status.peak_resident - peak->bytes;
        peak->bytes = process->status.peak_resident;
    }
    peak->process = process;
    if (peak->bytes > residency->highest.bytes)
        residency->highest = *peak;
}

static void residency_end(void *state, struct profile_process *process)
{
    struct residency *residency = state;
    const struct dump_header *header = &process->dump->header;
    bool is_cut_short = header->end == DUMP_END_NONE || header->stop != DUMP_STOP_NONE;
    residency->is_stale |= is_cut_short && residency->untouched_at_exit >= NOTABLE_BYTES;
    residency->untouched_at_exit = 0;
    untouched_add_to_profile(residency);
    finish_peak(residency, process);
    watches_clear(residency);
    free(residency->sums);
    residency->peak = (struct resident_peak){0};
}

static void *residency_create(struct loader *loader)
{
    struct residency *residency = xcalloc(1, sizeof(*residency));
    residency->loader = loader;
    residency->profile = loader_profile(loader);
    residency->heap = profile_observer(residency->profile, &heap_observer);
    memory_subscribe(loader, LARGE_BLOCK_ENDED, watches_end_block, residency);
    memory_subscribe(loader, BLOCKS_REPEATED, watches_end_block, residency);
    return residency;
}

const struct observer residency_observer = {
    .kinds = KIND_BIT(DUMP_RESIDENT) | KIND_BIT(DUMP_RSS_SNAPSHOT) | KIND_BIT(DUMP_STATUS),
    .needs = {&heap_observer},
    .create = residency_create,
    .begin = residency_begin,
    .record = residency_record,
    .end = residency_end,
    .destroy = free,
};

bool residency_is_mostly_outside_heap(const struct resident_peak *peak)
{
    uint64_t heap = peak->parts[RESIDENT_HEAP] + peak->parts[RESIDENT_ALLOCATOR];
    uint64_t outside = peak->seen_bytes - heap - peak->parts[RESIDENT_FILES];
    return peak->has_rss_snapshot && outside >= NOTABLE_BYTES && outside > heap;
}

bool residency_is_stale(const struct profile *profile)
{
    const struct residency *residency = profile_observer(profile, &residency_observer);
    return residency && residency->is_stale;
}

const struct resident_peak *residency_peak(const struct profile *profile)
{
    const struct residency *residency = profile_observer(profile, &residency_observer);
    return &residency->highest;
}
