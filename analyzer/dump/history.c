/*
 * Restates the heap's history from before the cut. Blocks that were still live at the cut are known
 * one by one. What a snapshot shows beyond them was freed since, and becomes one *stand-in* block
 * for each stack. So every analysis of the heap sees the history, and none needs to know of
 * snapshots.
 *
 * Between two snapshots a stack's live bytes are interpolated, in steps that take the lower end, so
 * that no peak is invented. Stack 0 has the stacks that are too small to be in a snapshot.
 */
#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/dump/ring.h"

enum {
    STEPS = 8,
    /* The library keeps fewer, but a running one may be caught replacing some. */
    MAX_MOMENTS = 128,
    MAX_SITES = 1 << 14,
    SITE_SHIFT = 44,
};

/* Below this part of a level, a difference is rounding. */
static const double least_share = 0.005;
/* The highest of millions of estimates is high by chance, so a peak must exceed this many errors.
 */
static const double peak_deviations = 5;

struct level {
    double known; /* in the blocks that are known */
    double freed; /* since */
};

struct site {
    uint64_t stack;
    struct level levels[MAX_MOMENTS];
    double known;    /* so far */
    double target;   /* of the current step */
    double stand_in; /* its size */
};

struct history {
    struct ring_copy *copy;
    size_t record_count; /* without those that are added here */
    size_t next_record;
    uint64_t times[MAX_MOMENTS]; /* the start, the snapshots and the cut */
    size_t moment_count;
    size_t peak; /* the moment that is the peak's snapshot, or 0 */
    struct id_map site_ids;
    struct site *sites; /* the first is for stack 0 */
    size_t site_count;
    size_t site_capacity;
};

static double block_bytes(const struct kept_block_record *block)
{
    double size = (double)block->size;
    return block->period ? size / -expm1(-(size + 1) / (double)block->period) : size;
}

static struct site *find_site(const struct history *history, uint64_t stack)
{
    uint32_t id = id_map_find(&history->site_ids, stack, 0);
    return id ? &history->sites[id] : NULL;
}

static bool level_at(const struct history *history, size_t index, struct record *record)
{
    const struct restated *restated = &history->copy->records[index];
    return restated->kind == DUMP_HEAP_LEVEL && restated_decode(history->copy, restated, record);
}

static void find_sites(struct history *history)
{
    struct record record;
    (void)ARRAY_PUSH(history->sites, history->site_count, history->site_capacity);
    for (size_t i = 0; i < history->record_count && history->site_count < MAX_SITES; i++) {
        if (!level_at(history, i, &record) || !record.heap_level.stack ||
            find_site(history, record.heap_level.stack))
            continue;
        id_map_put(&history->site_ids, record.heap_level.stack, 0, history->site_count);
        ARRAY_PUSH(history->sites, history->site_count, history->site_capacity)->stack =
            record.heap_level.stack;
    }
}

static double beyond(const struct history *history, double bytes, double known)
{
    double least = fmax(least_share * bytes, (double)history->copy->dump->header.heap_always);
    return bytes - known >= least ? bytes - known : 0;
}

static size_t add_moment(struct history *history, uint64_t timestamp)
{
    size_t moment = history->moment_count++;
    history->times[moment] = timestamp;
    for (size_t i = 0; i < history->site_count; i++)
        history->sites[i].levels[moment] = (struct level){.known = history->sites[i].known};
    return moment;
}

/* The record at `index` is its total. All its records have one time, so they lie together. */
static size_t add_snapshot(struct history *history, size_t index, double total, double known)
{
    const struct restated *records = history->copy->records;
    uint64_t timestamp = records[index].timestamp;
    size_t moment = add_moment(history, timestamp);
    while (index > 0 && records[index - 1].timestamp == timestamp)
        index--;
    struct record record;
    for (; index < history->record_count && records[index].timestamp == timestamp; index++) {
        uint32_t id = level_at(history, index, &record)
                          ? id_map_find(&history->site_ids, record.heap_level.stack, 0)
                          : 0;
        if (!id)
            continue;
        struct site *site = &history->sites[id];
        site->levels[moment].freed = beyond(history, (double)record.heap_level.bytes, site->known);
        known += site->levels[moment].freed;
    }
    history->sites[0].levels[moment].freed = beyond(history, total, known);
    return moment;
}

static void restate_resident(struct history *history, uint64_t timestamp, uint64_t bytes)
{
    struct status_record status = {.resident = bytes};
    uint64_t numbers[offsetof(struct status_record, resident) / sizeof(uint64_t) + 1];
    memcpy(numbers, &status, sizeof(numbers));
    if (bytes)
        restated_add_fields(history->copy, DUMP_STATUS, timestamp, numbers, ARRAY_LENGTH(numbers));
}

/* Returns whether the peak's snapshot is clearly above all others. */
static bool find_moments(struct history *history)
{
    double known = 0, highest = 0, sure_peak = 0;
    struct record record;
    add_moment(history, 0);
    for (size_t i = 0; i < history->record_count; i++) {
        struct restated restated = history->copy->records[i];
        if (restated.kind == DUMP_ALLOC) {
            struct site *site = find_site(history, restated.block.stack);
            known += block_bytes(&restated.block);
            if (site)
                site->known += block_bytes(&restated.block);
        }
        const struct heap_level_record *level = &record.heap_level;
        if (!level_at(history, i, &record) || level->kind == DUMP_LEVEL_SITE ||
            history->moment_count + 1 == MAX_MOMENTS ||
            (level->kind == DUMP_LEVEL_PEAK && history->peak))
            continue;
        size_t moment = add_snapshot(history, i, (double)level->bytes, known);
        if (level->kind == DUMP_LEVEL_PEAK) {
            history->peak = moment;
            sure_peak =
                (double)level->bytes - peak_deviations * 1024 * sqrt((double)level->variance);
        } else {
            highest = fmax(highest, (double)level->bytes);
            restate_resident(history, restated.timestamp, level->resident);
        }
    }
    add_moment(history, history->copy->cut);
    return sure_peak > highest;
}

static void put_stand_in(struct history *history, const struct site *site, unsigned kind,
                         uint64_t timestamp)
{
    struct ring_copy *copy = history->copy;
    uint64_t address = DUMP_STAND_IN | DUMP_POOL_BLOCK | (site - history->sites) << SITE_SHIFT;
    *ARRAY_PUSH(copy->records, copy->record_count, copy->record_capacity) = (struct restated){
        timestamp, .kind = kind,
        .block = {.stack = site->stack, .address = address, .size = (uint64_t)site->stand_in}};
}

static void resize_stand_in(struct history *history, struct site *site, uint64_t timestamp)
{
    double size = round(beyond(history, fmin(site->target, 0x1p43), site->known));
    if (size == site->stand_in)
        return;
    if (site->stand_in > 0)
        put_stand_in(history, site, DUMP_FREE, timestamp);
    site->stand_in = size;
    if (size > 0)
        put_stand_in(history, site, DUMP_ALLOC, timestamp);
}

/* As known blocks begin, their stack's stand-in makes room for them. */
static void advance(struct history *history, uint64_t timestamp)
{
    for (; history->next_record < history->record_count; history->next_record++) {
        struct restated restated = history->copy->records[history->next_record];
        if (restated.timestamp >= timestamp)
            return;
        struct site *site =
            restated.kind == DUMP_ALLOC ? find_site(history, restated.block.stack) : NULL;
        if (site) {
            site->known += block_bytes(&restated.block);
            resize_stand_in(history, site, restated.timestamp);
        }
    }
}

/* Begins step `step` of those between two moments, which may be the same. */
static void begin_step(struct history *history, uint64_t timestamp, size_t from, size_t to,
                       int step)
{
    advance(history, timestamp);
    for (struct site *site = history->sites; site < history->sites + history->site_count; site++) {
        struct level a = site->levels[from], b = site->levels[to];
        double start = a.known + a.freed, slope = (b.known + b.freed - start) / STEPS;
        site->target = a.freed + b.freed > 0 ? start + slope * (step + (slope < 0)) : 0;
        resize_stand_in(history, site, timestamp);
    }
}

static void restate_interval(struct history *history, size_t from, size_t to, uint64_t peak_at)
{
    uint64_t start = history->times[from], length = (history->times[to] - start) / STEPS;
    for (int step = 0; length > 2 && step < STEPS; step++, start += length) {
        begin_step(history, start, from, to, step);
        if (peak_at > start && peak_at + 1 < start + length) {
            begin_step(history, peak_at, history->peak, history->peak, 0);
            begin_step(history, peak_at + 1, from, to, step);
        }
    }
}

void history_restate(struct ring_copy *copy)
{
    if (!copy->cut)
        return;
    struct history history = {copy, .record_count = copy->record_count};
    find_sites(&history);
    uint64_t peak_at = find_moments(&history) ? history.times[history.peak] : 0;
    for (size_t i = 0; i < history.site_count; i++)
        history.sites[i].known = 0;
    for (size_t from = 0, to = 1; to < history.moment_count; to++) {
        if (to == history.peak)
            continue;
        restate_interval(&history, from, to, peak_at);
        from = to;
    }
    begin_step(&history, copy->cut - 1, 0, 0, 0);
    id_map_deinit(&history.site_ids);
    free(history.sites);
}
