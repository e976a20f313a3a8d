/*
 * The length of the run is not known beforehand, so values gather in fine steps whose length
 * doubles whenever they run out.
 */
#include "analyzer/analyses/memory/timeline.h"

#include <math.h>
#include <string.h>

#include "analyzer/analyses/memory/heap.h"
#include "analyzer/analyses/memory/residency.h"
#include "analyzer/base/alloc.h"

enum {
    FINE_STEPS = 8192,
    FIRST_STEP_NS = 15625, /* doubles to 1 ms */
    FIRST_LEVEL = TIMELINE_HEAP,
};

struct step {
    double values[TIMELINE_SERIES_COUNT];
};

struct recorder {
    struct loader *loader;
    struct profile *profile;
    uint64_t from_ns;
    uint64_t to_ns;
    uint64_t step_ns;
    bool has_resident;
    struct step sums[FINE_STEPS];

    /* Of the process being replayed. */
    struct step own[FINE_STEPS];
    struct step levels;
    uint64_t start_ns;
    uint64_t at_end_ns; /* when the step `at` ends */
    size_t at;
    bool is_in_window;
    bool is_backdated;
};

static void step_merge(struct step *into, const struct step *next)
{
    for (size_t i = 0; i < TIMELINE_SERIES_COUNT; i++)
        into->values[i] = i < FIRST_LEVEL ? into->values[i] + next->values[i]
                                          : fmax(into->values[i], next->values[i]);
}

static void halve(struct step *steps)
{
    for (size_t i = 0; i < FINE_STEPS / 2; i++) {
        steps[i] = steps[2 * i];
        step_merge(&steps[i], &steps[2 * i + 1]);
    }
    memset(steps + FINE_STEPS / 2, 0, FINE_STEPS / 2 * sizeof(*steps));
}

/* The step of a time, which is made to exist. One before the window counts as its start. */
static size_t step_of(struct recorder *recorder, uint64_t time_ns)
{
    uint64_t offset = time_ns > recorder->from_ns ? time_ns - recorder->from_ns : 0;
    for (; offset / recorder->step_ns >= FINE_STEPS; recorder->step_ns *= 2, recorder->at /= 2) {
        halve(recorder->sums);
        halve(recorder->own);
    }
    return offset / recorder->step_ns;
}

/* Moves on to a time, with the levels as they stand. Returns whether it is in the window. */
static bool advance(struct recorder *recorder, uint64_t time_ns)
{
    if (time_ns < recorder->from_ns || recorder->start_ns > recorder->to_ns)
        return false;
    if (time_ns < recorder->at_end_ns)
        return time_ns <= recorder->to_ns;
    size_t last = step_of(recorder, time_ns < recorder->to_ns ? time_ns : recorder->to_ns);
    if (!recorder->is_in_window) {
        recorder->is_in_window = true;
        recorder->at = step_of(recorder, recorder->start_ns);
        recorder->own[recorder->at] = recorder->levels;
    }
    while (recorder->at < last)
        recorder->own[++recorder->at] = recorder->levels;
    recorder->at_end_ns = recorder->from_ns + (recorder->at + 1) * recorder->step_ns;
    return time_ns <= recorder->to_ns;
}

static void add(struct recorder *recorder, enum timeline_series series, uint64_t time_ns,
                double amount)
{
    if (advance(recorder, time_ns))
        recorder->own[recorder->at].values[series] += amount;
}

static void move_level(struct recorder *recorder, enum timeline_series series, uint64_t time_ns,
                       double change)
{
    if (time_ns > recorder->to_ns)
        return;
    bool is_in_window = advance(recorder, time_ns);
    double level = recorder->levels.values[series] += change;
    if (is_in_window && level > recorder->own[recorder->at].values[series])
        recorder->own[recorder->at].values[series] = level;
}

/* Whether an origin passes all filters but the window. */
static bool selects(const struct recorder *recorder, enum metric metric,
                    struct sample_context context)
{
    const struct filter *filter = &recorder->profile->query.filter;
    context.time_ns = filter->from_ns;
    return loader_selects(recorder->loader, &context) &&
           (!(filter->focus.count || filter->ignore.count) ||
            loader_node(recorder->loader, metric, context.stack));
}

static enum timeline_series level_of(const struct block *block)
{
    return block->flags & BLOCK_MAPPING ? TIMELINE_MAPPED : TIMELINE_HEAP;
}

static void block_began(void *state, const struct block *block)
{
    struct recorder *recorder = state;
    if (!selects(recorder, METRIC_ALLOC, block->context))
        return;
    move_level(recorder, level_of(block), block->context.time_ns, block_bytes(block));
    if (!(block->flags & (BLOCK_MAPPING | BLOCK_REVIVED)))
        add(recorder, TIMELINE_ALLOCATED, block->context.time_ns, block_bytes(block));
}

static void block_ended(void *state, const struct block *block, uint64_t time_ns)
{
    if (!(block->flags & BLOCK_AT_EXIT) && selects(state, METRIC_ALLOC, block->context))
        move_level(state, level_of(block), time_ns, -block_bytes(block));
}

static void add_sample(struct recorder *recorder, const struct record *record)
{
    bool is_cpu = record->kind == DUMP_CPU;
    if (!selects(recorder, is_cpu ? METRIC_CPU : METRIC_FAULTS, record->context))
        return;
    uint64_t time_ns = record->context.time_ns;
    add(recorder, is_cpu ? TIMELINE_CPU : TIMELINE_FAULTS, time_ns, (double)record->amount);
    if (record->context.flags & (is_cpu ? DUMP_SAMPLE_KERNEL : DUMP_SAMPLE_MAJOR))
        add(recorder, is_cpu ? TIMELINE_KERNEL : TIMELINE_MAJOR_FAULTS, time_ns,
            (double)record->amount);
}

/* A process that begins with a sleep is first measured after it, and has grown little by then. */
static void backdate_resident(struct recorder *recorder, uint64_t time_ns, double bytes)
{
    advance(recorder, time_ns);
    if (!recorder->is_in_window)
        return;
    for (size_t at = step_of(recorder, recorder->start_ns); at <= recorder->at; at++)
        recorder->own[at].values[TIMELINE_RESIDENT] = bytes;
}

static void timeline_record(void *state, const struct record *record)
{
    struct recorder *recorder = state;
    if (record->kind == DUMP_CPU || record->kind == DUMP_FAULT) {
        add_sample(recorder, record);
        return;
    }
    uint64_t resident =
        record->kind == DUMP_STATUS ? record->status.resident : record->rss_snapshot.resident;
    if (resident && !recorder->is_backdated)
        backdate_resident(recorder, record->context.time_ns, (double)resident);
    recorder->is_backdated |= resident != 0;
    if (resident)
        move_level(recorder, TIMELINE_RESIDENT, record->context.time_ns,
                   (double)resident - recorder->levels.values[TIMELINE_RESIDENT]);
    recorder->has_resident |= resident != 0;
}

static void timeline_begin(void *state, struct profile_process *process)
{
    struct recorder *recorder = state;
    recorder->levels = (struct step){0};
    recorder->start_ns = process->start_ns;
    recorder->at_end_ns = 0;
    recorder->is_in_window = false;
    recorder->is_backdated = false;
}

static void timeline_end(void *state, struct profile_process *process)
{
    struct recorder *recorder = state;
    /* As in a report, what no thread accounted for counts at the end. */
    struct sample_context end = {.time_ns = process->end_ns};
    add_sample(recorder, &(struct record){DUMP_CPU, end, .amount = process->unrecorded_ns});
    add_sample(recorder, &(struct record){DUMP_FAULT, end, .amount = process->unrecorded_faults});
    advance(recorder, process->end_ns);
    if (!recorder->is_in_window)
        return;
    for (size_t at = step_of(recorder, recorder->start_ns); at <= recorder->at; at++) {
        for (size_t i = 0; i < TIMELINE_SERIES_COUNT; i++)
            recorder->sums[at].values[i] += recorder->own[at].values[i];
        recorder->own[at] = (struct step){0};
    }
}

static void *timeline_create(struct loader *loader)
{
    struct profile *profile = loader_profile(loader);
    struct recorder *recorder = xcalloc(1, sizeof(*recorder));
    recorder->loader = loader;
    recorder->profile = profile;
    recorder->from_ns = profile->query.filter.from_ns;
    recorder->to_ns = filter_end_ns(&profile->query.filter);
    recorder->step_ns = FIRST_STEP_NS;
    heap_listen(profile_observer(profile, &heap_observer),
                (struct heap_listener){recorder, block_began, .end = block_ended});
    return recorder;
}

const struct observer timeline_observer = {
    .kinds = KIND_BIT(DUMP_CPU) | KIND_BIT(DUMP_FAULT) | KIND_BIT(DUMP_STATUS) |
             KIND_BIT(DUMP_RSS_SNAPSHOT),
    .needs = {&heap_observer},
    .create = timeline_create,
    .begin = timeline_begin,
    .record = timeline_record,
    .end = timeline_end,
    .destroy = free,
};

static bool is_recorded(const struct recorder *recorder, enum timeline_series series)
{
    static const enum metric metrics[TIMELINE_SERIES_COUNT] = {
        [TIMELINE_CPU] = METRIC_CPU,         [TIMELINE_KERNEL] = METRIC_CPU,
        [TIMELINE_FAULTS] = METRIC_FAULTS,   [TIMELINE_MAJOR_FAULTS] = METRIC_FAULTS,
        [TIMELINE_ALLOCATED] = METRIC_ALLOC, [TIMELINE_HEAP] = METRIC_ALLOC,
        [TIMELINE_MAPPED] = METRIC_MAPPED,
    };
    return series == TIMELINE_RESIDENT ? recorder->has_resident
                                       : recorder->profile->recorded & METRIC_BIT(metrics[series]);
}

static void fill_point(const struct recorder *recorder, size_t first, size_t count,
                       struct timeline_point *point)
{
    struct step merged = {0};
    for (size_t at = first; at < first + count && at < FINE_STEPS; at++)
        step_merge(&merged, &recorder->sums[at]);
    for (size_t i = 0; i < TIMELINE_SERIES_COUNT; i++)
        point->values[i] = is_recorded(recorder, i) ? merged.values[i] : NAN;
}

/* CPU time arrives a sample at a time, so a shorter step would show only when the samples came. */
static uint64_t least_step_ns(const struct profile *profile)
{
    uint64_t least = 0;
    for (size_t i = 0; i < profile->process_count; i++)
        if (profile->processes[i].dump->header.kernel_tick_ns > least)
            least = profile->processes[i].dump->header.kernel_tick_ns;
    return least;
}

void timeline_init(const struct profile *profile, size_t max_points, struct timeline *timeline)
{
    const struct recorder *recorder = profile_observer(profile, &timeline_observer);
    uint64_t end_ns = profile->end_ns < recorder->to_ns ? profile->end_ns : recorder->to_ns;
    *timeline = (struct timeline){.step_ns = recorder->step_ns};
    if (end_ns < recorder->from_ns || !max_points)
        return;
    uint64_t last = (end_ns - recorder->from_ns) / recorder->step_ns;
    uint64_t least = least_step_ns(profile) / recorder->step_ns, needed = last / max_points;
    uint64_t merged = least > needed ? least : needed + 1;
    timeline->step_ns *= merged;
    timeline->count = last / merged + 1;
    timeline->points = xcalloc(timeline->count, sizeof(*timeline->points));
    for (size_t i = 0; i < timeline->count; i++) {
        struct timeline_point *point = &timeline->points[i];
        point->start_ns = recorder->from_ns + i * timeline->step_ns;
        point->end_ns = i + 1 < timeline->count ? point->start_ns + timeline->step_ns : end_ns;
        fill_point(recorder, i * merged, merged, point);
    }
}

void timeline_deinit(struct timeline *timeline)
{
    free(timeline->points);
    *timeline = (struct timeline){0};
}
