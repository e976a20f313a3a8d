/* Sums a metric into rows, in time that grows with the distinct stacks and not with their depth. */
#include "analyzer/profile/rows.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/profile/row_tree.h"

const char *const row_key_names[ROW_KEY_COUNT] = {
    [BY_FUNCTION] = "function", [BY_LINE] = "line",     [BY_FILE] = "file",
    [BY_MODULE] = "module",     [BY_THREAD] = "thread", [BY_PROCESS] = "process",
    [BY_HOST] = "host",         [BY_REGION] = "region", [BY_PROGRAM] = "program",
};

/* The weight at and below a node. */
struct subtotal {
    struct weight weight;
    double waiting;
    double idle;
    bool is_listed;
};

/* What the current rank has added to a row, and how many ranks before it had the row. */
struct rank_part {
    double self;
    double total;
    size_t ranks_seen;
    bool is_listed;
};

struct state_sum {
    uint32_t row;
    const char *name;
    double value;
};

struct row_sums {
    struct row_tree tree;
    struct rows *rows;
    struct subtotal *subtotals;
    uint32_t *listed_nodes; /* those with a subtotal, each after its parent */
    size_t listed_node_count;
    struct rank_part *parts;
    uint32_t *listed_rows;
    size_t listed_row_count;
    struct id_map state_ids;
    struct state_sum *states;
    size_t state_count;
    size_t state_capacity;
};

static void list_with_parents(struct row_sums *sums, uint32_t node)
{
    const struct row_node *nodes = sums->tree.nodes;
    size_t count = 0;
    for (uint32_t at = node; at && !sums->subtotals[at].is_listed; at = nodes[at].parent, count++)
        sums->subtotals[at].is_listed = true;
    sums->listed_node_count += count;
    for (size_t i = 1; i <= count; i++, node = nodes[node].parent)
        sums->listed_nodes[sums->listed_node_count - i] = node;
}

static void add_state(struct row_sums *sums, uint32_t row, const char *name, double value)
{
    uint32_t id = id_map_intern(&sums->state_ids, (uintptr_t)name, row);
    if (id > sums->state_count)
        *ARRAY_PUSH(sums->states, sums->state_count, sums->state_capacity) =
            (struct state_sum){row, name, 0};
    sums->states[id - 1].value += value;
}

static void add_entry(struct row_sums *sums, const struct profile_entry *entry)
{
    uint32_t node = row_tree_node_of(&sums->tree, entry);
    uint32_t index = sums->tree.nodes[node].row - 1;
    double value = entry->weight.value, waiting = entry->flags & SAMPLE_WAITING ? value : 0;
    list_with_parents(sums, node);
    weight_add(&sums->subtotals[node].weight, entry->weight);
    sums->subtotals[node].waiting += waiting;
    double idle = entry->flags & SAMPLE_IDLE ? value : 0;
    sums->subtotals[node].idle += idle;

    struct row *row = &sums->rows->items[index];
    weight_add(&row->self, entry->weight);
    row->waiting += waiting;
    row->idle += idle;
    row->kernel += entry->flags & DUMP_SAMPLE_KERNEL && !waiting ? value : 0;
    sums->parts[index].self += value;
    const struct profile_node *leaf = &sums->tree.profile->nodes[entry->stack];
    if (leaf->kind == NODE_STATE)
        add_state(sums, index, leaf->frame->function->name, value);
}

/* Adds each subtotal to its parent's, and to its row's total unless that counts it twice. */
static void add_totals(struct row_sums *sums)
{
    while (sums->listed_node_count) {
        uint32_t at = sums->listed_nodes[--sums->listed_node_count];
        const struct row_node *node = &sums->tree.nodes[at];
        struct subtotal subtotal = sums->subtotals[at];
        sums->subtotals[at] = (struct subtotal){0};
        weight_add(&sums->subtotals[node->parent].weight, subtotal.weight);
        sums->subtotals[node->parent].waiting += subtotal.waiting;
        sums->subtotals[node->parent].idle += subtotal.idle;
        if (!node->is_outermost)
            continue;
        uint32_t index = node->row - 1;
        weight_add(&sums->rows->items[index].total, subtotal.weight);
        sums->rows->items[index].total_waiting += subtotal.waiting;
        sums->rows->items[index].total_idle += subtotal.idle;
        sums->parts[index].total += subtotal.weight.value;
        if (!sums->parts[index].is_listed)
            sums->listed_rows[sums->listed_row_count++] = index;
        sums->parts[index].is_listed = true;
    }
}

static void spread_add(struct rank_spread *spread, double value, int32_t rank, bool is_first)
{
    spread->min = is_first ? value : fmin(spread->min, value);
    spread->mean += value;
    if (is_first || value > spread->max) {
        spread->max = value;
        spread->max_rank = rank;
    }
}

static void end_rank(struct row_sums *sums, int32_t rank)
{
    add_totals(sums);
    while (sums->listed_row_count) {
        uint32_t index = sums->listed_rows[--sums->listed_row_count];
        struct rank_part *part = &sums->parts[index];
        struct row *row = &sums->rows->items[index];
        if (rank >= 0) {
            spread_add(&row->self_by_rank, part->self, rank, part->ranks_seen == 0);
            spread_add(&row->total_by_rank, part->total, rank, part->ranks_seen == 0);
        }
        *part = (struct rank_part){.ranks_seen = part->ranks_seen + (rank >= 0)};
    }
}

static void spread_finish(struct rank_spread *spread, size_t ranks_seen, size_t rank_count)
{
    spread->mean /= (double)rank_count;
    if (ranks_seen < rank_count)
        spread->min = 0;
}

/* Consecutive entries of one rank. */
struct rank_range {
    int32_t rank;
    size_t start;
    size_t end;
};

static int range_compare(const void *left, const void *right)
{
    const struct rank_range *a = left, *b = right;
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(a->start, b->start);
}

static void add_series(struct row_sums *sums, const struct profile_series *series)
{
    const struct profile *profile = sums->tree.profile;
    AUTO_FREE struct rank_range *ranges = NULL;
    size_t count = 0, capacity = 0;
    for (size_t i = 0; i < series->count; i++) {
        uint32_t process = profile->threads[series->entries[i].thread].process;
        int32_t rank = profile->processes[process].dump->header.rank;
        if (count == 0 || ranges[count - 1].rank != rank)
            *ARRAY_PUSH(ranges, count, capacity) = (struct rank_range){rank, i, i};
        ranges[count - 1].end++;
    }
    if (count)
        qsort(ranges, count, sizeof(*ranges), range_compare);
    for (size_t i = 0; i < count; i++) {
        for (size_t entry = ranges[i].start; entry < ranges[i].end; entry++)
            add_entry(sums, &series->entries[entry]);
        if (i + 1 == count || ranges[i + 1].rank != ranges[i].rank)
            end_rank(sums, ranges[i].rank);
    }
}

static size_t count_ranks(const struct profile *profile)
{
    struct id_map seen = {0};
    for (size_t i = 0; i < profile->process_count; i++) {
        int32_t rank = profile->processes[i].dump->header.rank;
        if (profile->processes[i].is_selected && rank >= 0)
            id_map_put(&seen, rank, 0, 1);
    }
    size_t count = seen.count;
    id_map_deinit(&seen);
    return count > 1 ? count : 0;
}

static void finish_rows(const struct row_sums *sums)
{
    struct rows *rows = sums->rows;
    AUTO_FREE double *most = xcalloc(rows->count, sizeof(*most));
    for (size_t i = 0; i < sums->state_count; i++) {
        const struct state_sum *state = &sums->states[i];
        if (state->value > most[state->row]) {
            most[state->row] = state->value;
            rows->items[state->row].state = state->name;
        }
    }
    for (size_t i = 0; rows->rank_count && i < rows->count; i++) {
        spread_finish(&rows->items[i].self_by_rank, sums->parts[i].ranks_seen, rows->rank_count);
        spread_finish(&rows->items[i].total_by_rank, sums->parts[i].ranks_seen, rows->rank_count);
    }
}

static void sum_rows(const struct profile *profile, enum metric metric,
                     const struct rows_options *options, struct rows *rows)
{
    struct row_sums sums = {.tree = {.profile = profile, .options = options}, .rows = rows};
    row_tree_init(&sums.tree, rows);
    sums.subtotals = xcalloc(sums.tree.node_count, sizeof(*sums.subtotals));
    sums.listed_nodes = xcalloc(sums.tree.node_count, sizeof(*sums.listed_nodes));
    sums.parts = xcalloc(rows->count, sizeof(*sums.parts));
    sums.listed_rows = xcalloc(rows->count, sizeof(*sums.listed_rows));
    add_series(&sums, &profile->series[metric]);
    finish_rows(&sums);
    row_tree_deinit(&sums.tree);
    id_map_deinit(&sums.state_ids);
    free(sums.subtotals);
    free(sums.listed_nodes);
    free(sums.parts);
    free(sums.listed_rows);
    free(sums.states);
}

/* Ties keep the order in which the rows were made, which has callers first. */
static int row_compare(const void *left, const void *right, void *options)
{
    const struct row *a = *(const struct row *const *)left, *b = *(const struct row *const *)right;
    int self = COMPARE(b->self.value - b->idle, a->self.value - a->idle);
    int total = COMPARE(b->total.value - b->total_idle, a->total.value - a->total_idle);
    self = self ? self : COMPARE(b->idle, a->idle);
    if (self && !(total && ((const struct rows_options *)options)->sort_by_total))
        return self;
    return total ? total : COMPARE(a, b);
}

static void sort_and_trim(const struct rows_options *options, struct rows *rows)
{
    AUTO_FREE const struct row **order = xcalloc(rows->count, sizeof(*order));
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const struct row *row = &rows->items[i];
        if (row->total.value == 0 && row->total.samples == 0 && !row->has_calls)
            continue;
        rows->untrimmed_count++;
        struct weight figure = options->sort_by_total ? row->total : row->self;
        if (options->drops_zeros && !row->has_calls && figure.value * 2000 < rows->total.value)
            continue;
        if (figure.value * 100 >= options->min_percent * rows->total.value &&
            figure.samples >= options->min_samples)
            order[kept++] = row;
    }
    qsort_r(order, kept, sizeof(*order), row_compare, (void *)options);
    rows->count = 0;
    for (size_t i = 0; i < kept; i++) {
        if (!options->top || i < options->top || (options->keeps_counted && order[i]->has_calls))
            order[rows->count++] = order[i];
    }
    struct row *items = xcalloc(rows->count, sizeof(*items));
    for (size_t i = 0; i < rows->count; i++)
        items[i] = *order[i];
    free(rows->items);
    rows->items = items;
}

void rows_init(const struct profile *profile, enum metric metric,
               const struct rows_options *options, struct rows *rows)
{
    *rows =
        (struct rows){.total = profile->series[metric].total, .rank_count = count_ranks(profile)};
    sum_rows(profile, metric, options, rows);
    sort_and_trim(options, rows);
}

void rows_deinit(struct rows *rows)
{
    free(rows->items);
    *rows = (struct rows){0};
}
