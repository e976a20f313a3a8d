#include "analyzer/views/calls/callers_callees.h"

#include "analyzer/base/alloc.h"

struct tally {
    struct weight total;
    enum node_id last_stack;
};

/* The callers, or the callees, while they are being counted. */
struct side {
    struct call_set calls;
    struct tally *tallies; /* by a call's number */
    size_t capacity;
};

static void count_call(struct side *side, const struct frame *frame, const struct frame *site,
                       enum node_id stack, struct weight weight)
{
    uint32_t number = call_set_add(&side->calls, frame->function, site);
    side->tallies =
        array_reserve(side->tallies, sizeof(*side->tallies), number + 1, &side->capacity);
    struct tally *tally = &side->tallies[number];
    if (tally->last_stack != stack)
        weight_add(&tally->total, weight);
    tally->last_stack = stack;
}

static int compare_calls(const void *left, const void *right)
{
    const struct adjacent_call *a = left;
    const struct adjacent_call *b = right;
    if (a->total.value != b->total.value)
        return a->total.value < b->total.value ? 1 : -1;
    return call_compare(&a->call, &b->call);
}

static struct adjacent_call_list finish_side(struct side *side)
{
    struct adjacent_call_list list = {xcalloc(side->calls.count, sizeof(*list.items)),
                                      side->calls.count};
    for (size_t i = 0; side->tallies && i < list.count; i++)
        list.items[i] = (struct adjacent_call){side->calls.items[i], side->tallies[i + 1].total};
    qsort(list.items, list.count, sizeof(*list.items), compare_calls);
    call_set_deinit(&side->calls);
    free(side->tallies);
    return list;
}

void callers_callees_init(struct callers_callees *callers_callees, const struct profile *profile,
                          const struct function_choice *choice, bool no_lines)
{
    *callers_callees = (struct callers_callees){0};
    struct side callers = {.calls.no_lines = no_lines};
    struct side callees = {.calls.no_lines = no_lines};
    AUTO_FREE struct weight *weights = profile_self_weights(profile, profile->metric);
    const struct profile_node *nodes = profile->nodes;
    for (enum node_id stack = 1; stack < profile->node_count; stack++) {
        struct weight weight = weights[stack];
        if (weight.value == 0 && weight.samples == 0)
            continue;
        enum node_id leaf = profile_code_leaf(profile, stack);
        bool is_in_stack = false;
        for (enum node_id node = leaf, child = 0; node; child = node, node = nodes[node].parent) {
            if (!function_choice_has(choice, nodes[node].frame->function))
                continue;
            is_in_stack = true;
            const struct frame *caller = nodes[nodes[node].parent].frame;
            if (nodes[node].parent)
                count_call(&callers, caller, caller, stack, weight);
            if (child)
                count_call(&callees, nodes[child].frame, nodes[node].frame, stack, weight);
            else
                weight_add(&callers_callees->self, weight);
        }
        if (is_in_stack)
            weight_add(&callers_callees->total, weight);
    }
    callers_callees->callers = finish_side(&callers);
    callers_callees->callees = finish_side(&callees);
}

void callers_callees_deinit(struct callers_callees *callers_callees)
{
    free(callers_callees->callers.items);
    free(callers_callees->callees.items);
}
