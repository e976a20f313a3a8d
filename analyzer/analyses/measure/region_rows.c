#include "analyzer/analyses/measure/region_rows.h"

#include <string.h>

#include "analyzer/analyses/measure/caveats.h"
#include "analyzer/base/hash.h"
#include "analyzer/base/units.h"

/* With fewer calls than this, a region's marks may all have run with cold caches. */
static const double few_calls = 10;
static const double cold_overheads = 10;
/* Moving an empty function in memory changes its cost by about this much. */
static const double measurement_floor_ns = 1;
static const double noticeable_share = 0.1;

/* The regions that make one row. */
struct group {
    const char *name;
    const struct group *parent;
    bool has_several_parents;
    struct region_tally tally;
    double faults;
    const struct profile_entry *last_entry;
    UT_hash_handle hh;
};

struct maker {
    struct profile *profile;
    struct regions *regions;
    struct group *groups; /* at most one for each of profile.regions, at its first's index */
    struct group **group_of;
    double overhead_ns;
    double noise_ns;
    bool sees_heap;
    struct region_rows rows;
};

static void make_groups(struct maker *maker, bool as_tree)
{
    const struct profile *profile = maker->profile;
    struct group *by_name = NULL;
    for (size_t i = 1; i < profile->region_count; i++) {
        const struct profile_region *region = &profile->regions[i];
        const struct group *parent = maker->group_of[region->parent];
        struct group *group = NULL;
        if (!as_tree)
            HASH_FIND_STR(by_name, region->name, group);
        if (!group) {
            group = &maker->groups[i];
            *group = (struct group){.name = region->name, .parent = parent};
            HASH_ADD_KEYPTR(hh, by_name, group->name, strlen(group->name), group);
        }
        group->has_several_parents |= parent != group->parent && parent != group;
        maker->group_of[i] = group;
        if (region->is_selected)
            region_tally_merge(&group->tally, &maker->regions->tallies[i]);
    }
    HASH_CLEAR(hh, by_name);
}

static void add_faults(const struct maker *maker)
{
    const struct profile *profile = maker->profile;
    const struct profile_series *series = &profile->series[METRIC_FAULTS];
    for (size_t i = 0; i < series->count; i++) {
        const struct profile_entry *entry = &series->entries[i];
        if (profile->nodes[entry->stack].kind == NODE_LABEL)
            continue;
        for (uint32_t region = entry->region; region; region = profile->regions[region].parent) {
            struct group *group = maker->group_of[region];
            if (group->last_entry != entry)
                group->faults += entry->weight.value;
            group->last_entry = entry;
        }
    }
}

static double net(const struct maker *maker, double ns)
{
    return isnan(ns) ? ns : fmax(ns - maker->overhead_ns, 0);
}

static void set_times(const struct maker *maker, struct region_tally *tally, struct region_row *row)
{
    double first_ns = tally->first_calls > 0 ? tally->first_ns / tally->first_calls : NAN;
    bool has_later = tally->later.count;
    if (!has_later && !isnan(first_ns))
        distribution_add(&tally->later, first_ns, 1);
    struct distribution *times = &tally->later;
    double min_ns = has_later ? tally->min_ns : first_ns;
    double max_ns = has_later ? tally->max_ns : first_ns;
    double median_ns = fmin(fmax(distribution_median(times), min_ns), max_ns);
    row->first_ns = net(maker, first_ns);
    row->min_ns = net(maker, min_ns);
    row->median_ns = net(maker, median_ns);
    row->p99_ns = net(maker, fmin(fmax(distribution_quantile(times, 0.99), median_ns), max_ns));
    row->max_ns = net(maker, max_ns);
    row->spread_ns = (distribution_quantile(times, 0.75) - distribution_quantile(times, 0.25)) / 2;
    row->total_ns = tally->outer_calls > 0
                        ? fmax(tally->total_ns - tally->outer_calls * maker->overhead_ns, 0)
                        : NAN;
    row->is_measurable =
        row->median_ns >
        (tally->calls < few_calls ? cold_overheads * maker->overhead_ns : maker->noise_ns);
}

static double count_of(const struct maker *maker, const struct region_tally *tally, size_t index)
{
    const struct counters *counters = profile_observer(maker->profile, &counters_observer);
    const struct region_tally *empty = &maker->regions->empty;
    if (index >= counters->count || counters->items[index].problem || !tally->counts ||
        tally->outer_calls <= 0)
        return NAN;
    double count = count_scaled(&tally->counts[index]);
    /* Rounded down, so that a stray fault among the empty regions is not taken from every call. */
    double each = empty->counts ? floor(count_scaled(&empty->counts[index]) / empty->calls) : 0;
    return isfinite(each) && isfinite(count) ? fmax(count - each * tally->outer_calls, 0) : count;
}

static void warn_of_inner_marks(const struct maker *maker, const struct group *group)
{
    /* An empty region holds one reading of the clock, and its marks make two. */
    double marks_ns = 2 * maker->overhead_ns * group->tally.inner_calls;
    if (marks_ns > noticeable_share * group->tally.total_ns && group->tally.total_ns > 0)
        warnings_add(&maker->profile->warnings, "region-overhead",
                     "about %s of region '%s' is the marks of the regions inside it",
                     readable_share(fmin(marks_ns / group->tally.total_ns, 1)).text, group->name);
}

static void add_row(struct maker *maker, struct group *group, unsigned depth)
{
    struct region_tally *tally = &group->tally;
    if (tally->calls + tally->unended <= 0)
        return;
    uint32_t recorded = maker->profile->recorded;
    bool has_heap = maker->sees_heap && tally->outer_calls > 0;
    struct region_row row = {
        .name = group->name,
        .parent = group->parent && !group->has_several_parents ? group->parent->name : NULL,
        .depth = depth,
        .calls = tally->calls,
        .overhead_ns = maker->overhead_ns,
        .allocations = has_heap ? tally->allocations : NAN,
        .allocated_bytes = has_heap ? tally->allocated_bytes : NAN,
        .faults = recorded & METRIC_BIT(METRIC_FAULTS) ? group->faults : NAN,
    };
    set_times(maker, tally, &row);
    for (size_t i = 0; i < DUMP_MAX_COUNTERS; i++)
        row.counts[i] = count_of(maker, tally, i);
    warn_of_inner_marks(maker, group);
    *ARRAY_PUSH(maker->rows.items, maker->rows.count, maker->rows.capacity) = row;
}

static unsigned depth_of(const struct group *group)
{
    unsigned depth = 0;
    while ((group = group->parent))
        depth++;
    return depth;
}

static int compare_totals(const void *left, const void *right)
{
    const struct group *a = *(const struct group *const *)left;
    const struct group *b = *(const struct group *const *)right;
    if (a->tally.total_ns != b->tally.total_ns)
        return a->tally.total_ns < b->tally.total_ns ? 1 : -1;
    return (a > b) - (a < b);
}

/* A parent comes before its children, and siblings go by their totals. */
static int compare_in_tree(const void *left, const void *right)
{
    const struct group *a = *(const struct group *const *)left;
    const struct group *b = *(const struct group *const *)right;
    int deeper = (int)depth_of(a) - (int)depth_of(b);
    for (int i = 0; i < deeper; i++)
        a = a->parent;
    for (int i = 0; i < -deeper; i++)
        b = b->parent;
    while (a->parent != b->parent) {
        a = a->parent;
        b = b->parent;
    }
    return a == b ? deeper : compare_totals(&a, &b);
}

static void add_rows(struct maker *maker, bool as_tree)
{
    AUTO_FREE struct group **order = xcalloc(maker->profile->region_count, sizeof *order);
    size_t count = 0;
    for (size_t i = 1; i < maker->profile->region_count; i++)
        if (maker->groups[i].name)
            order[count++] = &maker->groups[i];
    qsort(order, count, sizeof *order, as_tree ? compare_in_tree : compare_totals);
    for (size_t i = 0; i < count; i++)
        add_row(maker, order[i], as_tree ? depth_of(order[i]) : 0);
}

static void add_measurement(struct maker *maker, const struct measurement *measurement)
{
    struct profile *profile = maker->profile;
    const struct profile_region *region = &profile->regions[measurement->region];
    if (!region->is_selected)
        return;
    struct region_row row = {
        .name = region->name,
        .parent = region->parent ? profile->regions[region->parent].name : NULL,
        .is_measurement = true,
        .is_measurable = measurement->median_ns > measurement_floor_ns,
        .calls = measurement->calls,
        .first_ns = measurement->first_ns,
        .min_ns = measurement->min_ns,
        .median_ns = measurement->median_ns,
        .p99_ns = measurement->p99_ns,
        .max_ns = NAN,
        .spread_ns = measurement->spread_ns,
        .total_ns = measurement->first_ns + (measurement->calls - 1) * measurement->median_ns,
        .overhead_ns = measurement->overhead_ns,
        .allocations = maker->sees_heap ? measurement->allocations : NAN,
        .allocated_bytes = maker->sees_heap ? measurement->allocated_bytes : NAN,
        .faults = NAN,
    };
    for (size_t i = 0; i < DUMP_MAX_COUNTERS; i++)
        row.counts[i] = NAN;
    if (!measurement->is_settled)
        warnings_add(&profile->warnings, "measure-unsettled",
                     "the cost of '%s' was still changing when its measurement ended", row.name);
    *ARRAY_PUSH(maker->rows.items, maker->rows.count, maker->rows.capacity) = row;
}

struct region_rows region_rows_create(struct profile *profile, bool as_tree)
{
    AUTO_FREE struct group *groups = xcalloc(profile->region_count, sizeof *groups);
    AUTO_FREE struct group **group_of = xcalloc(profile->region_count, sizeof *group_of);
    struct maker maker = {profile, profile_observer(profile, &regions_observer), groups, group_of,
                          .sees_heap = allocations_are_counted(profile)};
    struct distribution *empty = &maker.regions->empty.later;
    if (empty->count) {
        maker.overhead_ns = distribution_median(empty);
        maker.noise_ns =
            fmax(maker.overhead_ns / 2, distribution_quantile(empty, 0.9) - maker.overhead_ns);
    }
    make_groups(&maker, as_tree);
    add_faults(&maker);
    add_rows(&maker, as_tree);
    for (size_t i = 0; i < maker.regions->measurement_count; i++)
        add_measurement(&maker, &maker.regions->measurements[i]);
    for (size_t i = 0; i < profile->region_count; i++)
        region_tally_deinit(&groups[i].tally);
    return maker.rows;
}
