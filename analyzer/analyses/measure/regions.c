#include "analyzer/analyses/measure/regions.h"

#include "analyzer/base/alloc.h"
#include "preload/common/histogram.h"

enum {
    MOST_NAMED_IN_WARNINGS = 5
};

/* A DUMP_REGION of the process being read. */
struct recorded_region {
    struct dump_region record;
    struct dump_region_tail tail;
    uint32_t index; /* in profile.regions */
    bool has_rows;
    bool is_selected;
};

struct reading {
    struct regions *regions;
    const struct dump *dump;
    struct recorded_region *items; /* by id, so that a parent comes first */
    size_t count;
    size_t capacity;
};

static void add_counts(struct region_tally *tally, size_t index, const struct dump_count *count)
{
    if (!tally->counts)
        tally->counts = xcalloc(DUMP_MAX_COUNTERS, sizeof *tally->counts);
    count_add(&tally->counts[index], count);
}

static void add_range(struct region_tally *tally, double later_calls, double min_ns, double max_ns)
{
    if (later_calls <= 0)
        return;
    tally->min_ns = tally->calls > tally->first_calls ? fmin(tally->min_ns, min_ns) : min_ns;
    tally->max_ns = fmax(tally->max_ns, max_ns);
}

void region_tally_merge(struct region_tally *tally, const struct region_tally *other)
{
    add_range(tally, other->calls - other->first_calls, other->min_ns, other->max_ns);
    tally->unended += other->unended;
    tally->calls += other->calls;
    tally->first_calls += other->first_calls;
    tally->first_ns += other->first_ns;
    distribution_merge(&tally->later, &other->later);
    tally->outer_calls += other->outer_calls;
    tally->total_ns += other->total_ns;
    tally->inner_calls += other->inner_calls;
    tally->allocations += other->allocations;
    tally->allocated_bytes += other->allocated_bytes;
    for (size_t i = 0; other->counts && i < DUMP_MAX_COUNTERS; i++)
        add_counts(tally, i, &other->counts[i]);
}

void region_tally_deinit(struct region_tally *tally)
{
    distribution_deinit(&tally->later);
    free(tally->counts);
}

static void *create(struct loader *loader)
{
    struct regions *regions = xcalloc(1, sizeof *regions);
    regions->loader = loader;
    regions->profile = loader_profile(loader);
    return regions;
}

static int compare_ids(const void *left, const void *right)
{
    const struct recorded_region *a = left;
    const struct recorded_region *b = right;
    return (a->record.id > b->record.id) - (a->record.id < b->record.id);
}

static void collect(struct reading *reading)
{
    struct recorded_region region = {0};
    for (size_t i = 0; dump_next_region(reading->dump, &i, &region.record, &region.tail);)
        *ARRAY_PUSH(reading->items, reading->count, reading->capacity) = region;
    if (reading->count)
        qsort(reading->items, reading->count, sizeof *reading->items, compare_ids);
}

static struct recorded_region *find(const struct reading *reading, uint64_t id)
{
    struct recorded_region key = {.record.id = id};
    return reading->count ? bsearch(&key, reading->items, reading->count, sizeof key, compare_ids)
                          : NULL;
}

static void define(struct regions *regions, struct recorded_region *region)
{
    const struct dump_region *record = &region->record;
    struct profile *profile = regions->profile;
    if (record->flags & DUMP_REGION_EMPTY)
        return;
    AUTO_FREE char *name = dump_bytes_to_string(region->tail.name);
    if (record->flags & DUMP_REGION_STRAY) {
        if (warnings_count(&profile->warnings, "region-stray-end") < MOST_NAMED_IN_WARNINGS)
            warnings_add(&profile->warnings, "region-stray-end",
                         "region '%s' was ended where it was not open; marks must pair up on one "
                         "thread, innermost first",
                         name);
        return;
    }
    if (record->flags & DUMP_REGION_EXCESS)
        warnings_add(&profile->warnings, "region-limit",
                     "a thread had too many different regions, and the later ones are merged as "
                     "%s; keep numbers out of their names",
                     name);
    region->index = loader_define_region(regions->loader, record->id, record->parent, name,
                                         record->flags & DUMP_REGION_FIRST_CALL);
}

static bool selects_thread(struct regions *regions, const struct profile_process *process,
                           const struct dump_region *record)
{
    const struct profile *profile = regions->profile;
    if (!profile->query.filter.threads.count || record->flags & DUMP_REGION_EMPTY)
        return true;
    uint32_t thread = dump_thread(process->dump, record->thread);
    regions->calls_of_no_thread += thread ? 0 : (double)record->calls;
    return thread && profile->threads[process->first_thread + thread].is_selected;
}

static double unit_ns(const struct reading *reading, const struct recorded_region *region)
{
    return ldexp((double)reading->dump->header.ns_per_unit, -32 - region->record.unit_shift);
}

/* Strays go to the tally of "[no region]", which nothing shows. */
static struct region_tally *tally_of(struct regions *regions, const struct recorded_region *region)
{
    return region->record.flags & DUMP_REGION_EMPTY ? &regions->empty
                                                    : &regions->tallies[region->index];
}

static void read_histograms(const struct reading *reading)
{
    struct dump_region_times times;
    for (size_t i = 0;
         dump_next_live(reading->dump, DUMP_REGION_TIMES, &i, &times, sizeof times);) {
        struct recorded_region *region = find(reading, times.region);
        if (!region || !region->is_selected || times.row >= HISTOGRAM_ROWS)
            continue;
        region->has_rows = true;
        double unit = unit_ns(reading, region);
        for (unsigned column = 0; column < HISTOGRAM_COLUMNS; column++)
            distribution_add(&tally_of(reading->regions, region)->later,
                             unit * histogram_value((struct bucket){times.row, column}),
                             (double)times.counts[column]);
    }
}

static void add_tally(const struct reading *reading, struct recorded_region *region)
{
    const struct dump_region *record = &region->record;
    struct region_tally *tally = tally_of(reading->regions, region);
    double unit = unit_ns(reading, region);
    double calls = (double)record->calls;
    bool is_first = record->flags & DUMP_REGION_FIRST_CALL;
    region_tally_merge(tally, &(struct region_tally){
                                  .unended = fmax((double)record->begun - calls, 0),
                                  .calls = calls,
                                  .first_calls = is_first ? calls : 0,
                                  .first_ns = is_first ? unit * (double)record->total : 0,
                                  .min_ns = unit * (double)record->min,
                                  .max_ns = unit * (double)record->max,
                                  .outer_calls = (double)record->outer_calls,
                                  .total_ns = unit * (double)record->total,
                                  .inner_calls = (double)record->inner_calls,
                                  .allocations = (double)record->allocations,
                                  .allocated_bytes = (double)record->allocated_bytes,
                              });
    if (!is_first && !region->has_rows)
        distribution_add(&tally->later, unit * (double)record->min, calls);

    const struct counters *counters =
        profile_observer(reading->regions->profile, &counters_observer);
    for (size_t i = 0; i < DUMP_MAX_COUNTERS && i < record->counter_count; i++) {
        struct dump_count count = dump_region_count(&region->tail, i);
        if (counters->of_process[i] >= 0)
            add_counts(tally, counters->of_process[i], &count);
    }
}

static void read_measurements(const struct reading *reading)
{
    struct regions *regions = reading->regions;
    struct record record;
    const struct measurement_record *fields = &record.measurement;
    for (size_t i = 0; dump_next_definition(reading->dump, DUMP_MEASUREMENT, &i, &record);) {
        const struct recorded_region *region = find(reading, fields->region);
        if (!region || !region->is_selected)
            continue;
        *ARRAY_PUSH(regions->measurements, regions->measurement_count,
                    regions->measurement_capacity) = (struct measurement){
            .region = region->index,
            .calls = (double)fields->calls,
            .is_settled = fields->is_settled,
            .first_ns = (double)fields->first_ps / 1000,
            .min_ns = (double)fields->min_ps / 1000,
            .median_ns = (double)fields->median_ps / 1000,
            .p99_ns = (double)fields->p99_ps / 1000,
            .spread_ns = (double)fields->spread_ps / 1000,
            .overhead_ns = (double)fields->overhead_ps / 1000,
            .allocations = (double)fields->allocations,
            .allocated_bytes = (double)fields->allocated_bytes,
        };
    }
}

static void begin(void *state, struct profile_process *process)
{
    struct regions *regions = state;
    struct reading reading = {.regions = regions, .dump = process->dump};
    collect(&reading);
    for (size_t i = 0; i < reading.count; i++) {
        define(regions, &reading.items[i]);
        reading.items[i].is_selected = selects_thread(regions, process, &reading.items[i].record);
    }
    regions->tallies = array_reserve(regions->tallies, sizeof *regions->tallies,
                                     regions->profile->region_count, &regions->capacity);
    read_histograms(&reading);
    for (size_t i = 0; i < reading.count; i++)
        if (reading.items[i].is_selected)
            add_tally(&reading, &reading.items[i]);
    read_measurements(&reading);
    free(reading.items);
}

static void finish(void *state)
{
    const struct regions *regions = state;
    struct profile *profile = regions->profile;
    for (size_t i = 1; i < profile->region_count; i++)
        if (regions->tallies[i].unended > 0 &&
            warnings_count(&profile->warnings, "region-unended") < MOST_NAMED_IN_WARNINGS)
            warnings_add(&profile->warnings, "region-unended",
                         "region '%s' was begun and not ended; its calls and times leave that out",
                         profile->regions[i].name);
}

static void destroy(void *state)
{
    struct regions *regions = state;
    for (size_t i = 0; i < regions->capacity; i++)
        region_tally_deinit(&regions->tallies[i]);
    region_tally_deinit(&regions->empty);
    free(regions->tallies);
    free(regions->measurements);
    free(regions);
}

const struct observer regions_observer = {
    .needs = {&counters_observer},
    .create = create,
    .begin = begin,
    .finish = finish,
    .destroy = destroy,
};
