#include "analyzer/analyses/memory/site_rows.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/profile/row_tree.h"

struct row_builder {
    struct row_tree tree;
    struct rows keys;
    uint32_t *positions; /* by key: 1 + its position in `rows`, or 0 */
    struct site_rows *rows;
    size_t capacity;
};

static struct site_row *row_of(struct row_builder *builder, const struct profile_entry *entry)
{
    uint32_t key = builder->tree.nodes[row_tree_node_of(&builder->tree, entry)].row - 1;
    struct site_rows *rows = builder->rows;
    if (!builder->positions[key]) {
        ARRAY_PUSH(rows->items, rows->count, builder->capacity)->key = builder->keys.items[key];
        builder->positions[key] = rows->count;
    }
    struct site_row *row = &rows->items[builder->positions[key] - 1];
    const struct profile *profile = builder->tree.profile;
    row->has_user_caller |= row->key.function && profile_user_leaf(profile, entry->stack) !=
                                                     profile_code_leaf(profile, entry->stack);
    return row;
}

/* Labels such as "[kernel]" own CPU time and faults, but are no sites. */
static void drop_other_owners(const struct profile *profile, struct site_rows *rows)
{
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const struct site_row *row = &rows->items[i];
        if (!row->key.is_label || row->site_stats.sizes.count ||
            row->weights[METRIC_PEAK].samples || row->weights[METRIC_LIVE].samples ||
            row->weights[profile->metric].value > 0)
            rows->items[kept++] = *row;
        else
            site_stats_deinit(&rows->items[i].site_stats);
    }
    rows->count = kept;
}

/* CPU time that no allocation owns gets a row only if the table is ranked by that metric. */
static bool is_site(const struct profile *profile, enum metric metric,
                    const struct profile_entry *entry)
{
    return metric != METRIC_CPU_OWNERS || profile->metric == metric ||
           profile->nodes[profile_code_leaf(profile, entry->stack)].kind == NODE_CODE;
}

static void sum_sites(const struct profile *profile, const struct rows_options *options,
                      struct site_rows *rows)
{
    struct row_builder builder = {.tree = {.profile = profile, .options = options}, .rows = rows};
    row_tree_init(&builder.tree, &builder.keys);
    builder.positions = xcalloc(builder.keys.count, sizeof(*builder.positions));
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct profile_series *series = &profile->series[metric];
        for (size_t i = 0; i < series->count; i++) {
            const struct profile_entry *entry = &series->entries[i];
            if (is_site(profile, metric, entry))
                weight_add(&row_of(&builder, entry)->weights[metric], entry->weight);
        }
    }
    size_t count;
    const struct site_stats_entry *sites = site_stats_list(profile, &count);
    for (size_t i = 0; options->by != BY_REGION && i < count; i++) {
        struct profile_entry entry = {.stack = sites[i].stack, .thread = sites[i].thread};
        site_stats_merge(&row_of(&builder, &entry)->site_stats, &sites[i].stats);
    }
    free(builder.positions);
    rows_deinit(&builder.keys);
    row_tree_deinit(&builder.tree);
}

static struct weight rank_of(const struct profile *profile, const struct site_row *row,
                             enum site_order order)
{
    if (order == SITES_BY_METRIC)
        return row->weights[profile->metric];
    struct weight rank = row->weights[METRIC_ALLOC];
    weight_add(&rank, row->weights[METRIC_MAPPED]);
    if (order == SITES_BY_GROWTH)
        rank.value = row->site_stats.growth;
    return rank;
}

static int by_rank(const void *left, const void *right)
{
    const struct site_row *a = left, *b = right;
    int order = COMPARE(b->rank.value, a->rank.value);
    for (enum metric metric = 0; !order && metric < METRIC_COUNT; metric++)
        order = COMPARE(b->weights[metric].value, a->weights[metric].value);
    return order;
}

/* The denominators of a row's shares. A total of 0 gives a share of 0. */
struct site_totals {
    double rank;
    double peak;
};

static double share_of(const struct site_row *row, const struct site_totals *totals)
{
    return fmax(totals->rank > 0 ? row->rank.value / totals->rank : 0,
                totals->peak > 0 ? row->weights[METRIC_PEAK].value / totals->peak : 0);
}

static int by_share(const void *left, const void *right, void *totals)
{
    int order = COMPARE(share_of(right, totals), share_of(left, totals));
    return order ? order : by_rank(left, right);
}

static void trim(const struct rows_options *options, struct site_totals totals,
                 struct site_rows *rows)
{
    qsort_r(rows->items, rows->count, sizeof(*rows->items), by_share, &totals);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        struct site_row *row = &rows->items[i];
        if ((!options->top || kept < options->top) && row->rank.samples >= options->min_samples &&
            100 * share_of(row, &totals) >= options->min_percent)
            rows->items[kept++] = *row;
        else
            site_stats_deinit(&row->site_stats);
    }
    rows->count = kept;
    qsort(rows->items, rows->count, sizeof(*rows->items), by_rank);
}

void site_rows_init(const struct profile *profile, const struct rows_options *options,
                    enum site_order order, struct site_rows *rows)
{
    *rows = (struct site_rows){0};
    sum_sites(profile, options, rows);
    drop_other_owners(profile, rows);
    rows->untrimmed_count = rows->count;
    struct site_totals totals = {
        .peak = order == SITES_BY_BYTES ? profile->series[METRIC_PEAK].total.value : 0};
    for (size_t i = 0; i < rows->count; i++) {
        rows->items[i].rank = rank_of(profile, &rows->items[i], order);
        totals.rank += fmax(rows->items[i].rank.value, 0);
    }
    if (rows->count)
        trim(options, totals, rows);
}

void site_rows_deinit(struct site_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        site_stats_deinit(&rows->items[i].site_stats);
    free(rows->items);
    *rows = (struct site_rows){0};
}
