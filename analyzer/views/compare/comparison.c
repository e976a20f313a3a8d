#include "analyzer/views/compare/comparison.h"

#include <math.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/views/calls/trim.h"

/* A row of one side, with what identifies it on both. */
struct keyed_row {
    char *key;
    const struct row *row;
    enum side side;
    bool is_part;      /* the row of one repetition, which only tells the spread */
    size_t repetition; /* of a part */
};

static void add_measured(struct comparison *comparison, const char *name, const char *title,
                         enum metric_unit unit, uint64_t before, uint64_t after)
{
    /* A peak is no sum over the repetitions. */
    bool is_sum = unit != METRIC_UNIT_BYTES;
    struct change change = {.sides = {{.value = (double)before}, {.value = (double)after}}};
    for (enum side side = BEFORE; side < SIDE_COUNT && is_sum; side++)
        change.sides[side].value /= (double)comparison->repetitions[side].count;
    comparison->totals[comparison->total_count++] =
        (struct changed_total){name, title, unit, .change = change};
}

/* The figure of one repetition, from a series that has been divided by their number. */
static void add_square(struct change *change, enum side side, double divided)
{
    change->squares[side] += pow(divided * (double)change->repetitions[side], 2);
}

static struct change empty_change(const struct comparison *comparison)
{
    return (struct change){.repetitions = {comparison->repetitions[BEFORE].count,
                                           comparison->repetitions[AFTER].count}};
}

static struct change add_sampled(struct comparison *comparison, enum metric metric)
{
    struct change change = empty_change(comparison);
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        const struct profile *profile = comparison->profiles[side];
        const struct repetitions *repetitions = &comparison->repetitions[side];
        change.sides[side] = profile->gathered & METRIC_BIT(metric) ? profile->series[metric].total
                                                                    : (struct weight){.value = NAN};
        for (size_t i = 0; i < repetitions->count; i++)
            add_square(&change, side,
                       repetitions_series(repetitions, i, profile, metric).total.value);
    }
    const struct metric_info *info = &metric_table[metric];
    comparison->totals[comparison->total_count++] =
        (struct changed_total){info->name, info->title, info->unit, true, change};
    return change;
}

static void compare_totals(struct comparison *c)
{
    const struct profile_totals *a = &c->profiles[BEFORE]->totals;
    const struct profile_totals *b = &c->profiles[AFTER]->totals;
    c->overall = add_sampled(c, c->metric);
    add_measured(c, "elapsed", "Elapsed time", METRIC_UNIT_NS, a->elapsed_ns, b->elapsed_ns);
    add_measured(c, "user", "User time", METRIC_UNIT_NS, a->usage.user_ns, b->usage.user_ns);
    add_measured(c, "kernel", "Kernel time", METRIC_UNIT_NS, a->usage.kernel_ns,
                 b->usage.kernel_ns);
    add_measured(c, "page-faults", "All page faults", METRIC_UNIT_COUNT,
                 a->usage.minor_faults + a->usage.major_faults,
                 b->usage.minor_faults + b->usage.major_faults);
    if (c->metric != METRIC_PEAK)
        add_sampled(c, METRIC_PEAK);
    add_measured(c, "peak-resident", "Peak resident memory", METRIC_UNIT_BYTES, a->peak_resident,
                 b->peak_resident);
}

/* A thread that was given no name has that of its program, which may differ between the runs. */
static char *thread_key(const struct row *row)
{
    enum {
        LONGEST_THREAD_NAME = 15
    };
    const struct profile_thread *thread = row->thread;
    bool is_unnamed = strncmp(thread->name, row->process->name, LONGEST_THREAD_NAME) == 0;
    return xasprintf("%d %s", thread->is_main, is_unnamed ? "" : thread->name);
}

static char *key_of(const struct matching *matching, enum row_key by, enum side side,
                    const struct row *row)
{
    if (by == BY_FUNCTION)
        return xasprintf("%u", matching_id(matching, side, row->function));
    /* Counted from the function's start, a line keeps its number when code above it changes. */
    if (by == BY_LINE)
        return xasprintf("%u %u", matching_id(matching, side, row->function),
                         row->line ? row->line - row->function->line + 1 : 0);
    if (by == BY_THREAD)
        return thread_key(row);
    if (by == BY_PROCESS)
        return xstrdup(row->process->name);
    if (by == BY_PROGRAM)
        return xstrdup(row->process->program);
    if (by == BY_HOST)
        return xstrdup(row->process->dump->header.host);
    if (by == BY_REGION)
        return xstrdup(row->region->name);
    if (row->file)
        return xasprintf("/%s", basename(row->file));
    return row->module ? matching_module_key(row->module) : xstrdup("/");
}

static int compare_keys(const void *left, const void *right)
{
    const struct keyed_row *a = left;
    const struct keyed_row *b = right;
    int order = strcmp(a->key, b->key);
    if (order == 0 && a->is_part != b->is_part)
        return COMPARE(a->is_part, b->is_part);
    if (order == 0 && a->side == b->side && a->repetition != b->repetition)
        return COMPARE(a->repetition, b->repetition);
    if (order == 0 && a->side == b->side)
        return COMPARE(b->row, a->row);
    return order ? order : (int)a->side - (int)b->side;
}

/* Start-up and the like are measured, but vary from run to run as much as what is sampled. */
static struct weight as_if_sampled(struct weight part, struct weight whole)
{
    if (part.samples == 0 && part.variance == 0 && whole.value > 0)
        part.variance = part.value * whole.variance / whole.value;
    return part;
}

/* Several parts may be of one repetition, and are then next to each other. */
static void add_spread(struct changed_row *merged, const struct keyed_row *parts, size_t count)
{
    double self = 0, total = 0;
    for (size_t i = 0; i < count; i++) {
        self += parts[i].row->self.value;
        total += parts[i].row->total.value;
        if (i + 1 < count && parts[i + 1].side == parts[i].side &&
            parts[i + 1].repetition == parts[i].repetition)
            continue;
        add_square(&merged->self, parts[i].side, self);
        add_square(&merged->total, parts[i].side, total);
        self = total = 0;
    }
}

/* The rows have one key, and the parts come last. */
static struct changed_row merge_rows(const struct comparison *comparison,
                                     const struct keyed_row *rows, size_t count_with_parts)
{
    size_t count = 1;
    while (count < count_with_parts && !rows[count].is_part)
        count++;
    struct changed_row merged = {.row = *rows[count - 1].row,
                                 .side = rows[count - 1].side,
                                 .self = empty_change(comparison),
                                 .total = empty_change(comparison)};
    add_spread(&merged, rows + count, count_with_parts - count);
    for (size_t i = 0; i < count; i++) {
        struct weight whole = comparison->overall.sides[rows[i].side];
        weight_add(&merged.self.sides[rows[i].side], as_if_sampled(rows[i].row->self, whole));
        struct weight *total = &merged.total.sides[rows[i].side];
        weight_add(total, as_if_sampled(rows[i].row->total, whole));
        /* Functions that are merged may call each other, and then their totals do not add. */
        if (merged.row.function && i > 0 && rows[i - 1].side == rows[i].side)
            total->value = NAN;
    }
    const struct matching *matching = &comparison->matching;
    if (merged.row.function)
        merged.group_name =
            matching->items[matching_id(matching, merged.side, merged.row.function)].group_name;
    return merged;
}

static const struct change *sorted_change(const struct changed_row *row,
                                          const struct rows_options *options)
{
    return options->sort_by_total ? &row->total : &row->self;
}

static bool is_kept(const struct comparison *comparison, const struct changed_row *row,
                    const struct rows_options *options)
{
    const struct change *change = sorted_change(row, options);
    const struct weight *wholes = comparison->overall.sides;
    return trim_keeps(options, change->sides[BEFORE], wholes[BEFORE]) ||
           trim_keeps(options, change->sides[AFTER], wholes[AFTER]);
}

static int compare_changes(const void *left, const void *right, void *options)
{
    const struct change *a = sorted_change(left, options);
    const struct change *b = sorted_change(right, options);
    if (change_is_significant(a) != change_is_significant(b))
        return change_is_significant(a) ? -1 : 1;
    double gap = fabs(change_amount(b)) - fabs(change_amount(a));
    if (gap == 0)
        gap = b->sides[AFTER].value - a->sides[AFTER].value;
    return COMPARE(gap, 0);
}

/* The rows of each side, and of each repetition of a side that has several. */
struct row_sets {
    struct rows *sets;
    size_t set_count;
    size_t set_capacity;
    struct keyed_row *keyed;
    size_t count;
    size_t capacity;
};

static void add_rows(struct row_sets *sets, const struct comparison *comparison,
                     const struct profile *profile, struct keyed_row keyed)
{
    enum row_key by = comparison->options.by;
    struct rows *rows = ARRAY_PUSH(sets->sets, sets->set_count, sets->set_capacity);
    rows_init(profile, comparison->metric, &(struct rows_options){.by = by}, rows);
    for (size_t i = 0; i < rows->count; i++) {
        keyed.row = &rows->items[i];
        keyed.key = key_of(&comparison->matching, by, keyed.side, keyed.row);
        *ARRAY_PUSH(sets->keyed, sets->count, sets->capacity) = keyed;
    }
}

static void add_side(struct row_sets *sets, const struct comparison *comparison, enum side side)
{
    const struct profile *profile = comparison->profiles[side];
    const struct repetitions *repetitions = &comparison->repetitions[side];
    add_rows(sets, comparison, profile, (struct keyed_row){.side = side});
    for (size_t i = 0; i < repetitions->count && repetitions->count > 1; i++) {
        struct profile part = *profile;
        part.series[comparison->metric] =
            repetitions_series(repetitions, i, profile, comparison->metric);
        add_rows(sets, comparison, &part,
                 (struct keyed_row){.side = side, .is_part = true, .repetition = i});
    }
}

static void compare_rows(struct comparison *comparison, struct keyed_row *keyed, size_t count,
                         const struct rows_options *options)
{
    if (count)
        qsort(keyed, count, sizeof(*keyed), compare_keys);
    comparison->rows = xcalloc(count, sizeof(*comparison->rows));
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && strcmp(keyed[end].key, keyed[start].key) == 0)
            end++;
        struct changed_row row = merge_rows(comparison, keyed + start, end - start);
        comparison->untrimmed_count++;
        if (is_kept(comparison, &row, options))
            comparison->rows[comparison->row_count++] = row;
    }
    for (size_t i = 0; i < count; i++)
        free(keyed[i].key);
    qsort_r(comparison->rows, comparison->row_count, sizeof(*comparison->rows), compare_changes,
            (void *)options);
    comparison->row_count = trim_count(options, comparison->row_count);
}

void comparison_init(struct comparison *comparison, struct profile *before, struct profile *after,
                     enum metric metric, const struct rows_options *options)
{
    *comparison = (struct comparison){{before, after}, .metric = metric, .options = *options};
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        repetitions_init(&comparison->repetitions[side], comparison->profiles[side]);
        repetitions_average(&comparison->repetitions[side], comparison->profiles[side]);
    }
    matching_init(&comparison->matching, comparison->profiles);
    compare_totals(comparison);
    struct row_sets sets = {0};
    add_side(&sets, comparison, BEFORE);
    add_side(&sets, comparison, AFTER);
    compare_rows(comparison, sets.keyed, sets.count, options);
    for (size_t i = 0; i < sets.set_count; i++)
        rows_deinit(&sets.sets[i]);
    free(sets.sets);
    free(sets.keyed);
}

void comparison_deinit(struct comparison *comparison)
{
    matching_deinit(&comparison->matching);
    repetitions_deinit(&comparison->repetitions[BEFORE]);
    repetitions_deinit(&comparison->repetitions[AFTER]);
    free(comparison->rows);
}
