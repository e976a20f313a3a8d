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
};

static void add_measured(struct comparison *comparison, const char *name, const char *title,
                         enum metric_unit unit, uint64_t before, uint64_t after)
{
    comparison->totals[comparison->total_count++] = (struct changed_total){
        name, title, unit, .change = {{{.value = (double)before}, {.value = (double)after}}}};
}

static struct change add_sampled(struct comparison *comparison, enum metric metric)
{
    struct change change;
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        const struct profile *profile = comparison->profiles[side];
        change.sides[side] = profile->gathered & METRIC_BIT(metric) ? profile->series[metric].total
                                                                    : (struct weight){.value = NAN};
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

static struct changed_row merge_rows(const struct comparison *comparison,
                                     const struct keyed_row *rows, size_t count)
{
    struct changed_row merged = {.row = *rows[count - 1].row, .side = rows[count - 1].side};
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

static void compare_rows(struct comparison *comparison, const struct rows rows[SIDE_COUNT],
                         const struct rows_options *options)
{
    AUTO_FREE struct keyed_row *keyed =
        xcalloc(rows[BEFORE].count + rows[AFTER].count, sizeof(*keyed));
    size_t count = 0;
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        for (size_t i = 0; i < rows[side].count; i++) {
            const struct row *row = &rows[side].items[i];
            keyed[count++] = (struct keyed_row){
                key_of(&comparison->matching, options->by, side, row), row, side};
        }
    }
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
    *comparison = (struct comparison){{before, after}, metric, .options = *options};
    matching_init(&comparison->matching, comparison->profiles);
    compare_totals(comparison);
    struct rows rows[SIDE_COUNT];
    rows_init(before, metric, &(struct rows_options){.by = options->by}, &rows[BEFORE]);
    rows_init(after, metric, &(struct rows_options){.by = options->by}, &rows[AFTER]);
    compare_rows(comparison, rows, options);
    rows_deinit(&rows[BEFORE]);
    rows_deinit(&rows[AFTER]);
}

void comparison_deinit(struct comparison *comparison)
{
    matching_deinit(&comparison->matching);
    free(comparison->rows);
}
