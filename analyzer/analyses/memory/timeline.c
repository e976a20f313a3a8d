/*
 * The length of the run is not known in advance, so values are collected in a fixed number of fine
 * steps. When the steps run out, neighbours are merged and the step length doubles. A series is
 * either a sum over each step (CPU time) or a level, whose maximum is kept (live heap).
 */
#include "analyzer/analyses/memory/timeline.h"

#include <math.h>
#include <string.h>

#include "analyzer/analyses/memory/heap.h"
#include "analyzer/base/alloc.h"

enum {
    FINE_STEPS = 8192,
    FIRST_STEP_NS = 15625, /* doubles to 1 ms */
    FIRST_LEVEL = TIMELINE_HEAP,
    /*
     * One more level: the resident bytes that a forked process shares with its relatives. Its
     * TIMELINE_RESIDENT has only the others. Over processes, this is a maximum and not a sum.
     */
    SHARED_LEVEL = TIMELINE_SERIES_COUNT,
    STEP_VALUES,
};

struct step {
    double values[STEP_VALUES];
};

struct builder {
    struct loader *loader;
    struct profile *profile;
    const struct heap_sites *sites;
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
    bool is_forked;
    uint64_t inherited; /* from its last status */
};

static void step_merge(struct step *into, const struct step *next)
{
    for (size_t i = 0; i < STEP_VALUES; i++)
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

/* The step that contains a time, after merging steps if needed. Earlier times get step 0. */
static size_t step_of(struct builder *builder, uint64_t time_ns)
{
    uint64_t offset = time_ns > builder->from_ns ? time_ns - builder->from_ns : 0;
    for (; offset / builder->step_ns >= FINE_STEPS; builder->step_ns *= 2, builder->at /= 2) {
        halve(builder->sums);
        halve(builder->own);
    }
    return offset / builder->step_ns;
}

/* Carries the current levels forward to a time. Returns whether that time is in the window. */
static bool advance(struct builder *builder, uint64_t time_ns)
{
    if (time_ns < builder->from_ns || builder->start_ns > builder->to_ns)
        return false;
    if (time_ns < builder->at_end_ns)
        return time_ns <= builder->to_ns;
    size_t last = step_of(builder, time_ns < builder->to_ns ? time_ns : builder->to_ns);
    if (!builder->is_in_window) {
        builder->is_in_window = true;
        builder->at = step_of(builder, builder->start_ns);
        builder->own[builder->at] = builder->levels;
    }
    while (builder->at < last)
        builder->own[++builder->at] = builder->levels;
    builder->at_end_ns = builder->from_ns + (builder->at + 1) * builder->step_ns;
    return time_ns <= builder->to_ns;
}

static void add(struct builder *builder, enum timeline_series series, uint64_t time_ns,
                double amount)
{
    if (advance(builder, time_ns))
        builder->own[builder->at].values[series] += amount;
}

static void move_level(struct builder *builder, size_t series, uint64_t time_ns, double change)
{
    if (time_ns > builder->to_ns)
        return;
    bool is_in_window = advance(builder, time_ns);
    double level = builder->levels.values[series] += change;
    if (is_in_window && level > builder->own[builder->at].values[series])
        builder->own[builder->at].values[series] = level;
}

/* Whether a sample passes all filters except the time window. */
static bool selects(const struct builder *builder, enum metric metric,
                    struct sample_context context)
{
    const struct filter *filter = &builder->profile->query.filter;
    if (!filter->slower_than_ns)
        context.time_ns = filter->from_ns;
    return loader_selects(builder->loader, &context) &&
           (!(filter->focus.count || filter->ignore.count) ||
            loader_node(builder->loader, metric, context.stack));
}

static enum timeline_series level_of(const struct block *block)
{
    return block->flags & BLOCK_MAPPING ? TIMELINE_MAPPED : TIMELINE_HEAP;
}

/* A block's bytes, less those that it takes from its pool's chunk, as far as each is selected. */
static double net_bytes(const struct builder *builder, const struct block *block, double from_chunk)
{
    double bytes = selects(builder, METRIC_ALLOC, block->context) ? block_bytes(block) : 0;
    if (block->flags & BLOCK_IN_CHUNK &&
        selects(builder, METRIC_ALLOC, builder->sites->items[block->chunk.site].context))
        bytes -= from_chunk;
    return bytes;
}

static void block_began(void *state, struct memory_event event)
{
    const struct block *block = event.block;
    struct builder *builder = state;
    double bytes = net_bytes(builder, block, block->chunk.bytes);
    move_level(builder, level_of(block), block->context.time_ns, bytes);
    if (block->flags & BLOCK_IN_CHUNK)
        bytes = fmax(net_bytes(builder, block, block->chunk.allocated), 0);
    if (!(block->flags & (BLOCK_MAPPING | BLOCK_RESTORED)) &&
        block->context.time_ns >= builder->profile->horizon_ns)
        add(builder, TIMELINE_ALLOCATED, block->context.time_ns, bytes);
}

static void blocks_repeated(void *state, struct memory_event event)
{
    add(state, TIMELINE_ALLOCATED, event.block->context.time_ns, net_bytes(state, event.block, 0));
}

static void block_ended(void *state, struct memory_event event)
{
    const struct block *block = event.block;
    if (!(block->flags & BLOCK_AT_EXIT))
        move_level(state, level_of(block), event.time_ns,
                   -net_bytes(state, block, block->chunk.bytes));
}

static void add_sample(struct builder *builder, const struct record *record)
{
    bool is_cpu = record->kind == DUMP_CPU;
    if (!selects(builder, is_cpu ? METRIC_CPU : METRIC_FAULTS, record->context))
        return;
    uint64_t time_ns = record->context.time_ns;
    add(builder, is_cpu ? TIMELINE_CPU : TIMELINE_FAULTS, time_ns, (double)record->amount);
    if (record->context.flags & (is_cpu ? DUMP_SAMPLE_KERNEL : DUMP_SAMPLE_MAJOR))
        add(builder, is_cpu ? TIMELINE_KERNEL : TIMELINE_MAJOR_FAULTS, time_ns,
            (double)record->amount);
}

/*
 * Applies the first RSS reading back to the start. A process that begins by sleeping is first
 * measured after the sleep, and has grown little by then.
 */
static void backdate(struct builder *builder, size_t series, uint64_t time_ns, double bytes)
{
    advance(builder, time_ns);
    if (!builder->is_in_window)
        return;
    for (size_t at = step_of(builder, builder->start_ns); at <= builder->at; at++)
        builder->own[at].values[series] = bytes;
}

static void set_resident(struct builder *builder, size_t series, uint64_t time_ns, double bytes)
{
    if (!builder->is_backdated)
        backdate(builder, series, time_ns, bytes);
    move_level(builder, series, time_ns, bytes - builder->levels.values[series]);
}

static void timeline_record(void *state, const struct record *record)
{
    struct builder *builder = state;
    if (record->kind == DUMP_CPU || record->kind == DUMP_FAULT) {
        add_sample(builder, record);
        return;
    }
    bool is_status = record->kind == DUMP_STATUS;
    double resident = (double)(is_status ? record->status.resident : record->rss_snapshot.resident);
    uint64_t files = is_status ? record->status.resident_shared : record->rss_snapshot.shared;
    if (resident == 0 || (builder->is_forked && !builder->is_backdated && !is_status))
        return;
    if (is_status)
        builder->inherited = record->status.resident_inherited;
    double shared =
        builder->is_forked ? fmin((double)files + (double)builder->inherited, resident) : 0;
    set_resident(builder, TIMELINE_RESIDENT, record->context.time_ns, resident - shared);
    set_resident(builder, SHARED_LEVEL, record->context.time_ns, shared);
    builder->is_backdated = builder->has_resident = true;
}

static void timeline_begin(void *state, struct profile_process *process)
{
    struct builder *builder = state;
    builder->levels = (struct step){0};
    builder->start_ns = process->start_ns;
    builder->at_end_ns = 0;
    builder->is_in_window = false;
    builder->is_backdated = false;
    builder->is_forked = process->dump->header.flags & DUMP_FORKED;
}

/* The selected process that forked this one, or NULL. It has been replayed already. */
static const struct profile_process *parent_of(const struct profile *profile,
                                               const struct profile_process *child)
{
    for (const struct profile_process *older = child; older-- != profile->processes;)
        if (older->dump->header.pid == child->dump->header.parent_pid &&
            strcmp(older->dump->header.host, child->dump->header.host) == 0)
            return older->is_selected ? older : NULL;
    return NULL;
}

static void timeline_end(void *state, struct profile_process *process)
{
    struct builder *builder = state;
    /* As in a report, time and faults that no thread recorded count at the end. */
    struct sample_context end = {.time_ns = process->last_record_ns};
    add_sample(builder, &(struct record){DUMP_CPU, end, .amount = process->unrecorded_ns});
    add_sample(builder, &(struct record){DUMP_FAULT, end, .amount = process->unrecorded_faults});
    advance(builder, process->end_ns);
    if (!builder->is_in_window)
        return;
    const struct profile_process *parent =
        builder->is_forked ? parent_of(builder->profile, process) : NULL;
    for (size_t at = step_of(builder, builder->start_ns); at <= builder->at; at++) {
        /* While its parent lives, the parent's RSS has the pages that they share. */
        double shared = builder->own[at].values[SHARED_LEVEL];
        if (parent && builder->from_ns + at * builder->step_ns <= parent->end_ns)
            shared -= (double)parent->status.peak_resident;
        builder->sums[at].values[SHARED_LEVEL] =
            fmax(builder->sums[at].values[SHARED_LEVEL], shared);
        for (size_t i = 0; i < TIMELINE_SERIES_COUNT; i++)
            builder->sums[at].values[i] += builder->own[at].values[i];
        builder->own[at] = (struct step){0};
    }
}

static void *timeline_create(struct loader *loader)
{
    struct builder *builder = xcalloc(1, sizeof(*builder));
    builder->loader = loader;
    builder->profile = loader_profile(loader);
    const struct filter *filter = &builder->profile->query.filter;
    /* What has expired has only a coarse history, so it is shown only on request. */
    builder->from_ns =
        filter->from.kind || filter->from_ns ? filter->from_ns : profile_begin_ns(builder->profile);
    builder->to_ns = filter_end_ns(filter);
    builder->step_ns = FIRST_STEP_NS;
    builder->sites = heap_sites(profile_observer(builder->profile, &heap_observer));
    memory_subscribe(loader, SMALL_BLOCK_BEGAN, block_began, builder);
    memory_subscribe(loader, LARGE_BLOCK_BEGAN, block_began, builder);
    memory_subscribe(loader, SMALL_BLOCK_ENDED, block_ended, builder);
    memory_subscribe(loader, LARGE_BLOCK_ENDED, block_ended, builder);
    memory_subscribe(loader, BLOCKS_REPEATED, blocks_repeated, builder);
    return builder;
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

static bool is_recorded(const struct builder *builder, enum timeline_series series)
{
    static const enum metric metrics[TIMELINE_SERIES_COUNT] = {
        [TIMELINE_CPU] = METRIC_CPU,         [TIMELINE_KERNEL] = METRIC_CPU,
        [TIMELINE_FAULTS] = METRIC_FAULTS,   [TIMELINE_MAJOR_FAULTS] = METRIC_FAULTS,
        [TIMELINE_ALLOCATED] = METRIC_ALLOC, [TIMELINE_HEAP] = METRIC_ALLOC,
        [TIMELINE_MAPPED] = METRIC_MAPPED,
    };
    return series == TIMELINE_RESIDENT ? builder->has_resident
                                       : builder->profile->recorded & METRIC_BIT(metrics[series]);
}

static void fill_point(const struct builder *builder, size_t first, size_t count,
                       struct timeline_point *point)
{
    struct step merged = {0};
    for (size_t at = first; at < first + count && at < FINE_STEPS; at++) {
        struct step step = builder->sums[at];
        step.values[TIMELINE_RESIDENT] += step.values[SHARED_LEVEL];
        step_merge(&merged, &step);
    }
    uint64_t horizon_ns = builder->profile->horizon_ns;
    bool has_expired = horizon_ns && point->end_ns <= horizon_ns;
    for (size_t i = 0; i < TIMELINE_SERIES_COUNT; i++)
        point->values[i] =
            is_recorded(builder, i) && !(has_expired && i < FIRST_LEVEL) ? merged.values[i] : NAN;
}

/* CPU time arrives a sample at a time, so a shorter step would show only when the samples came. */
static uint64_t min_step_ns(const struct profile *profile)
{
    uint64_t least = 0;
    for (size_t i = 0; i < profile->process_count; i++)
        if (profile->processes[i].dump->header.kernel_tick_ns > least)
            least = profile->processes[i].dump->header.kernel_tick_ns;
    return least;
}

void timeline_init(const struct profile *profile, size_t max_points, struct timeline *timeline)
{
    const struct builder *builder = profile_observer(profile, &timeline_observer);
    uint64_t end_ns = profile->end_ns < builder->to_ns ? profile->end_ns : builder->to_ns;
    *timeline = (struct timeline){.step_ns = builder->step_ns};
    if (end_ns < builder->from_ns || !max_points)
        return;
    uint64_t last = (end_ns - builder->from_ns) / builder->step_ns;
    uint64_t least = min_step_ns(profile) / builder->step_ns, needed = last / max_points;
    uint64_t merged = least > needed ? least : needed + 1;
    timeline->step_ns *= merged;
    timeline->count = last / merged + 1;
    timeline->points = xcalloc(timeline->count, sizeof(*timeline->points));
    for (size_t i = 0; i < timeline->count; i++) {
        struct timeline_point *point = &timeline->points[i];
        point->start_ns = builder->from_ns + i * timeline->step_ns;
        point->end_ns = i + 1 < timeline->count ? point->start_ns + timeline->step_ns : end_ns;
        fill_point(builder, i * merged, merged, point);
    }
}

void timeline_deinit(struct timeline *timeline)
{
    free(timeline->points);
    *timeline = (struct timeline){0};
}
