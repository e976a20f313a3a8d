#include "analyzer/views/annotate/costs.h"

#include "analyzer/base/alloc.h"

/* One stack's weight in one metric. */
struct visit {
    uint64_t number;
    enum metric metric;
    bool is_chosen_metric;
    struct weight weight;
};

void cost_add(struct cost *sum, const struct cost *part)
{
    weight_add(&sum->self, part->self);
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        weight_add(&sum->totals[metric], part->totals[metric]);
}

static struct place_cost *place_of(struct place_costs *places, const void *key, uint32_t line,
                                   const struct profile_node *node)
{
    uint32_t number = id_map_intern(&places->numbers, (uintptr_t)key, line);
    if (number > places->count)
        *ARRAY_PUSH(places->items, places->count, places->capacity) =
            (struct place_cost){.frame = node->frame, .location = node->location};
    return &places->items[number - 1];
}

static void charge(struct cost *cost, const struct visit *visit, bool is_self)
{
    weight_add(&cost->totals[visit->metric], visit->weight);
    if (is_self && visit->is_chosen_metric)
        weight_add(&cost->self, visit->weight);
}

static void charge_once(struct place_cost *place, const struct visit *visit, bool is_self)
{
    if (place->last_visit != visit->number)
        charge(&place->cost, visit, is_self);
    place->last_visit = visit->number;
}

static void visit_stack(struct costs *costs, const struct profile *profile,
                        const struct function_choice *choice, enum node_id leaf,
                        const struct visit *visit)
{
    bool is_counted = false;
    for (uint32_t index = leaf; index; index = profile->nodes[index].parent) {
        const struct profile_node *node = &profile->nodes[index];
        const struct frame *frame = node->frame;
        if (!function_choice_has(choice, frame->function))
            continue;
        if (!is_counted)
            charge(&costs->whole, visit, index == leaf);
        is_counted = true;
        charge_once(place_of(&costs->lines, frame->file, frame->line, node), visit, index == leaf);
        charge_once(place_of(&costs->addresses, node->location, 0, node), visit,
                    node->location == profile->nodes[leaf].location);
    }
}

void costs_init(struct costs *costs, const struct profile *profile,
                const struct function_choice *choice)
{
    *costs = (struct costs){0};
    struct visit visit = {0};
    for (visit.metric = 0; visit.metric < METRIC_COUNT; visit.metric++) {
        if (!(profile->gathered & METRIC_BIT(visit.metric)))
            continue;
        visit.is_chosen_metric = visit.metric == profile->metric;
        AUTO_FREE struct weight *weights = profile_self_weights(profile, visit.metric);
        for (enum node_id stack = 1; stack < profile->node_count; stack++) {
            visit.number++;
            visit.weight = weights[stack];
            if (visit.weight.value != 0)
                visit_stack(costs, profile, choice, profile_code_leaf(profile, stack), &visit);
        }
    }
}

void costs_deinit(struct costs *costs)
{
    free(costs->lines.items);
    id_map_deinit(&costs->lines.numbers);
    free(costs->addresses.items);
    id_map_deinit(&costs->addresses.numbers);
}
