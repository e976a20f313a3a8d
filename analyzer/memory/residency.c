#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/memory/range_map.h"
#include "analyzer/memory/residency_state.h"

enum {
    NOTABLE_BYTES = 16 << 20
};

/* A watched block or mapping, or what is left of one. */
struct watch {
    struct block block;
    double weight;
    double resident;
    double in_spans;
};

struct residency {
    struct profile *profile;
    struct heap *heap;
    struct growth_listener listener;
    struct resident_peak highest;

    /* Of the process being replayed. */
    struct range_map watches; /* each value points to a watch */
    struct watched_totals totals;
    struct untouched untouched;
    struct resident_peak peak;
    double absent_at_end; /* bytes of the watches that were never released */
};

static struct watch *watch_of(const struct range *range)
{
    return (struct watch *)range->value;
}

static uint64_t end_of(const struct block *block)
{
    return block->address + block->size;
}

/* Counts a watch into the totals, or with a sign of -1 out of them. */
static void count_watch(struct watched_totals *totals, const struct watch *watch, double sign)
{
    double weight = sign * watch->weight;
    if (!(watch->block.flags & BLOCK_MAPPING))
        totals->absent_from_blocks += weight * ((double)watch->block.size - watch->resident);
    else if (watch->block.flags & DUMP_MAP_SHARED)
        totals->in_shared_mappings += weight * watch->resident;
    else
        totals->in_private_mappings += weight * watch->resident;
    if (watch->block.flags & DUMP_MAP_BREAK)
        totals->in_break += weight * watch->resident;
}

static void put_watch(struct residency *residency, struct watch watch)
{
    struct watch *copy = xmalloc(sizeof(*copy));
    *copy = watch;
    range_map_put(&residency->watches,
                  (struct range){watch.block.address, end_of(&watch.block), (size_t)copy});
    count_watch(&residency->totals, copy, 1);
}

/* Enters part of a watch, with its share of the `resident` bytes that `length` bytes have. */
static void put_remains(struct residency *residency, struct watch watch, struct range part,
                        double resident, uint64_t length)
{
    if (part.start >= part.end)
        return;
    watch.block.address = part.start;
    watch.block.size = part.end - part.start;
    watch.resident = resident * (double)watch.block.size / (double)length;
    watch.in_spans = fmin(watch.in_spans, watch.resident);
    put_watch(residency, watch);
}

/*
 * Takes the part of a watch that lies in `part`, and leaves the rest. Which of its pages were
 * resident is not known, so the part gets as many of them as `resident` allows.
 */
static struct watch take_watch(struct residency *residency, struct range whole, struct range part,
                               double resident)
{
    struct watch watch = *watch_of(&whole);
    free(watch_of(&whole));
    range_map_remove(&residency->watches, whole.start);
    count_watch(&residency->totals, &watch, -1);

    part.start = part.start > whole.start ? part.start : whole.start;
    part.end = part.end < whole.end ? part.end : whole.end;
    uint64_t size = part.end - part.start, left = watch.block.size - size;
    double taken =
        fmax(fmin(watch.resident, fmin(resident, (double)size)), watch.resident - (double)left);
    put_remains(residency, watch, (struct range){whole.start, part.start, 0},
                watch.resident - taken, left);
    put_remains(residency, watch, (struct range){part.end, whole.end, 0}, watch.resident - taken,
                left);
    watch.block.address = part.start;
    watch.block.size = size;
    watch.resident = taken;
    return watch;
}

static void begin_watch(struct residency *residency, struct range range, struct watch watch)
{
    const struct block *block = heap_block_at(residency->heap, range.start);
    /* A pool's block lies in memory that is watched already. */
    if (!block || block->address != range.start || end_of(block) != range.end ||
        !block_is_watchable(block) ||
        range_map_overlapping(&residency->watches, range.start, range.end))
        return;
    watch.block = *block;
    watch.weight /= block->chance;
    put_watch(residency, watch);
}

static void update_watch(struct residency *residency, struct range range, struct watch seen)
{
    const struct range *whole = range_map_holding(&residency->watches, range.start);
    if (!whole || range.end > whole->end)
        return;
    bool is_all = range.start == whole->start && range.end == whole->end;
    if (!is_all && !(watch_of(whole)->block.flags & BLOCK_MAPPING))
        return;
    struct watch watch = take_watch(residency, *whole, range, seen.resident);
    double grown = seen.resident - watch.resident;
    struct growth growth = {watch.block.origin.stack, grown / DUMP_PAGE,
                            fmin(fmax(seen.in_spans - watch.in_spans, 0), grown) / DUMP_PAGE,
                            watch.weight};
    if (grown > 0 && residency->listener.grown)
        residency->listener.grown(residency->listener.state, &growth);
    watch.resident = seen.resident;
    watch.in_spans = seen.in_spans;
    put_watch(residency, watch);
}

static void read_resident(struct residency *residency, struct cursor fields)
{
    struct range range = {.start = cursor_field(&fields)};
    uint64_t length = cursor_field(&fields), moment = cursor_field(&fields);
    range.end = range.start + length;
    struct watch seen = {.resident = fmin((double)cursor_field(&fields), (double)length)};
    seen.in_spans = (double)cursor_field(&fields);
    if (fields.failed || range.end <= range.start)
        return;
    seen.weight = fmax((double)cursor_field(&fields) / (double)length, 1);
    if (moment == DUMP_MOMENT_BEGIN)
        begin_watch(residency, range, seen);
    else
        update_watch(residency, range, seen);
}

static void block_ended(void *state, const struct block *block, uint64_t time_ns)
{
    (void)time_ns;
    struct residency *residency = state;
    if (!block_is_watchable(block))
        return;
    struct range ended = {block->address, end_of(block), 0};
    uint64_t unwatched = block->size;
    for (const struct range *range;
         (range = range_map_overlapping(&residency->watches, ended.start, ended.end));) {
        ended.start = range->end;
        const struct block *watched = &watch_of(range)->block;
        if (watched->origin.time_ns != block->origin.time_ns || watched->site != block->site)
            continue;
        struct watch watch =
            take_watch(residency, *range, (struct range){block->address, ended.end, 0}, INFINITY);
        untouched_add_watched(&residency->untouched, block, watch.block.size, watch.resident,
                              watch.weight);
        unwatched -= watch.block.size;
        if (block->flags & BLOCK_AT_EXIT && !(block->flags & DUMP_MAP_NO_ACCESS))
            residency->absent_at_end += (double)watch.block.size - watch.resident;
    }
    untouched_add_unwatched(&residency->untouched, block, unwatched);
}

/* A status tells less than a survey, so it serves only where there is none. */
static void consider_peak(struct residency *residency, const struct record *record)
{
    const struct filter *filter = &residency->profile->query.filter;
    uint64_t time_ns = record->origin.time_ns;
    bool is_survey = record->kind == DUMP_SURVEY;
    struct survey survey = is_survey ? survey_decode(record)
                                     : (struct survey){.resident = record->status.resident,
                                                       .shared = record->status.resident_shared};
    if (!survey.resident || time_ns < filter->from_ns || (filter->to_ns && time_ns > filter->to_ns))
        return;
    bool is_higher = survey.resident > residency->peak.bytes;
    if (is_survey == residency->peak.is_surveyed ? !is_higher : !is_survey)
        return;
    residency->peak = resident_split(&survey, heap_live_bytes(residency->heap), &residency->totals);
    residency->peak.seen_ns = time_ns;
    residency->peak.is_surveyed = is_survey;
}

static void residency_record(void *state, const struct record *record)
{
    if (record->kind == DUMP_RESIDENT)
        read_resident(state, record->fields);
    else
        consider_peak(state, record);
}

static void settle_peak(struct residency *residency, const struct profile_process *process)
{
    const struct filter *filter = &residency->profile->query.filter;
    struct resident_peak *peak = &residency->peak;
    bool is_whole = filter->from_ns <= process->start_ns &&
                    (!filter->to_ns || filter->to_ns >= process->end_ns);
    if (is_whole && process->status.peak_resident > peak->bytes) {
        peak->parts[RESIDENT_REST] += process->status.peak_resident - peak->bytes;
        peak->bytes = process->status.peak_resident;
    }
    peak->process = process;
    if (peak->bytes > residency->highest.bytes)
        residency->highest = *peak;
}

static void warn_if_stale(struct residency *residency, const struct profile_process *process)
{
    if (process->dump->header.end == DUMP_END_NONE && residency->absent_at_end >= NOTABLE_BYTES &&
        residency->profile->gathered & METRIC_BIT(METRIC_UNTOUCHED))
        warnings_add(&residency->profile->warnings, "stale-untouched",
                     "a process had no last look at its pages, so what it touched in its last "
                     "moments counts as untouched; let it exit");
    residency->absent_at_end = 0;
}

static void residency_end(void *state, struct profile_process *process)
{
    struct residency *residency = state;
    warn_if_stale(residency, process);
    untouched_flush(&residency->untouched, residency->heap, residency->profile);
    settle_peak(residency, process);
    for (const struct range *range; (range = range_map_below(&residency->watches, UINT64_MAX));)
        take_watch(residency, *range, *range, 0);
    range_map_deinit(&residency->watches);
    residency->totals = (struct watched_totals){0};
    residency->peak = (struct resident_peak){0};
}

static void *residency_create(struct profile *profile)
{
    struct residency *residency = xcalloc(1, sizeof(*residency));
    residency->profile = profile;
    residency->heap = profile_observer(profile, &heap_observer);
    heap_listen(residency->heap, (struct heap_listener){.state = residency, .end = block_ended});
    return residency;
}

const struct observer residency_observer = {
    .kinds = KIND_BIT(DUMP_RESIDENT) | KIND_BIT(DUMP_SURVEY) | KIND_BIT(DUMP_STATUS),
    .needs = {&heap_observer},
    .create = residency_create,
    .record = residency_record,
    .end = residency_end,
    .destroy = free,
};

void residency_listen(struct residency *residency, struct growth_listener listener)
{
    residency->listener = listener;
}

const struct resident_peak *residency_peak(const struct profile *profile)
{
    const struct residency *residency = profile_observer(profile, &residency_observer);
    return &residency->highest;
}
