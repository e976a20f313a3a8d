#include "analyzer/views/annotate/costs.h"

#include "analyzer/base/alloc.h"
#include "analyzer/profile/row_tree.h"

/* For each node of the profile, its place among each kind. Nodes of other functions have none. */
struct node_places {
    struct row_node *whole;
    struct row_node *lines;
    struct row_node *addresses;
};

void cost_add(struct cost *sum, const struct cost *part)
{
    weight_add(&sum->self, part->self);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        weight_add(&sum->totals[metric], part->totals[metric]);
}

static uint32_t place_number(struct place_costs *places, const void *key, uint32_t line,
                             const struct profile_node *node)
{
    uint32_t number = id_map_intern(&places->numbers, (uintptr_t)key, line);
    if (number > places->count)
        *ARRAY_PUSH(places->items, places->count, places->capacity) =
            (struct place_cost){.frame = node->frame, .location = node->location};
    return number;
}

/* Whether each node is in a stack that has weight. Free it. */
static bool *find_used(const struct profile *profile)
{
    bool *is_used = xcalloc(profile->node_count, sizeof(*is_used));
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct profile_series *series = &profile->series[metric];
        for (size_t i = 0; profile->gathered & METRIC_BIT(metric) && i < series->count; i++)
            is_used[series->entries[i].stack] |= series->entries[i].weight.value != 0;
    }
    for (size_t i = profile->node_count - 1; i > 0; i--)
        is_used[profile->nodes[i].parent] |= is_used[i];
    return is_used;
}

static void find_places(struct costs *costs, const struct profile *profile,
                        const struct function_choice *choice, struct node_places places)
{
    AUTO_FREE bool *is_used = find_used(profile);
    for (size_t i = 1; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        places.whole[i].parent = places.lines[i].parent = places.addresses[i].parent = node->parent;
        if (!is_used[i] || node->kind == NODE_STATE ||
            !function_choice_has(choice, node->frame->function))
            continue;
        places.whole[i].row = 1;
        places.lines[i].row =
            place_number(&costs->lines, node->frame->file, node->frame->line, node);
        places.addresses[i].row = place_number(&costs->addresses, node->location, 0, node);
    }
    row_nodes_mark_outermost(places.whole, profile->node_count, 1);
    row_nodes_mark_outermost(places.lines, profile->node_count, costs->lines.count);
    row_nodes_mark_outermost(places.addresses, profile->node_count, costs->addresses.count);
}

static struct cost *cost_of(const struct place_costs *places, struct row_node node)
{
    return &places->items[node.row - 1].cost;
}

static void add_self(struct costs *costs, const struct profile *profile, struct node_places places,
                     enum node_id leaf, struct weight weight)
{
    if (places.whole[leaf].row) {
        weight_add(&costs->whole.self, weight);
        weight_add(&cost_of(&costs->lines, places.lines[leaf])->self, weight);
    }
    /* The function may be any of those that are inlined at the address. */
    const struct location *location = profile->nodes[leaf].location;
    enum node_id node = leaf;
    for (size_t i = 0; i < location->frame_count && profile->nodes[node].location == location;
         i++) {
        if (places.addresses[node].row) {
            weight_add(&cost_of(&costs->addresses, places.addresses[node])->self, weight);
            return;
        }
        node = profile->nodes[node].parent;
    }
}

/* In a recursion, only the outermost frame of a place is charged. */
static void add_metric(struct costs *costs, const struct profile *profile,
                       struct node_places places, enum metric metric)
{
    AUTO_FREE struct weight *weights = profile_self_weights(profile, metric);
    for (enum node_id i = 1; metric == profile->metric && i < profile->node_count; i++) {
        if (weights[i].value != 0)
            add_self(costs, profile, places, profile_code_leaf(profile, i), weights[i]);
    }
    for (size_t i = profile->node_count - 1; i > 0; i--) {
        weight_add(&weights[profile->nodes[i].parent], weights[i]);
        if (places.whole[i].is_outermost)
            weight_add(&costs->whole.totals[metric], weights[i]);
        if (places.lines[i].is_outermost)
            weight_add(&cost_of(&costs->lines, places.lines[i])->totals[metric], weights[i]);
        if (places.addresses[i].is_outermost)
            weight_add(&cost_of(&costs->addresses, places.addresses[i])->totals[metric],
                       weights[i]);
    }
}

void costs_init(struct costs *costs, const struct profile *profile,
                const struct function_choice *choice)
{
    *costs = (struct costs){0};
    size_t count = profile->node_count;
    AUTO_FREE struct row_node *nodes = xcalloc(3 * count, sizeof(*nodes));
    struct node_places places = {nodes, nodes + count, nodes + 2 * count};
    find_places(costs, profile, choice, places);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (profile->gathered & METRIC_BIT(metric))
            add_metric(costs, profile, places, metric);
    }
}

void costs_deinit(struct costs *costs)
{
    free(costs->lines.items);
    id_map_deinit(&costs->lines.numbers);
    free(costs->addresses.items);
    id_map_deinit(&costs->addresses.numbers);
}
