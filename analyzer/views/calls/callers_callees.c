#include "analyzer/views/calls/callers_callees.h"

#include "analyzer/base/alloc.h"

struct tally {
    struct weight total;
    uint32_t open; /* how often the call is on the path to the current node */
};

/* The callers, or the callees, while they are being counted. */
struct side {
    struct call_set calls;
    struct tally *tallies; /* by a call's number */
    size_t capacity;
};

struct walk {
    const struct profile_node *nodes;
    const struct function_choice *choice;
    const struct weight *totals; /* by node */
    struct side callers;
    struct side callees;
    struct tally whole;
};

/* Only the outermost occurrence on a path counts, so that recursion counts a sample once. */
static void count_once(struct tally *tally, const struct weight *entered)
{
    if (!entered)
        tally->open--;
    else if (tally->open++ == 0)
        weight_add(&tally->total, *entered);
}

static void count_call(struct side *side, const struct frame *frame, const struct frame *site,
                       const struct weight *entered)
{
    uint32_t number = call_set_add(&side->calls, frame->function, site);
    side->tallies =
        array_reserve(side->tallies, sizeof(*side->tallies), number + 1, &side->capacity);
    count_once(&side->tallies[number], entered);
}

static void visit(struct walk *walk, enum node_id id, bool is_entering)
{
    const struct profile_node *node = &walk->nodes[id];
    const struct frame *caller = node->parent ? walk->nodes[node->parent].frame : NULL;
    const struct weight *entered = is_entering ? &walk->totals[id] : NULL;
    if (function_choice_has(walk->choice, node->frame->function)) {
        count_once(&walk->whole, entered);
        if (caller)
            count_call(&walk->callers, caller, caller, entered);
    }
    if (caller && function_choice_has(walk->choice, caller->function))
        count_call(&walk->callees, node->frame, caller, entered);
}

/* Visits the nodes that `is_used`, depth first. */
static void walk_tree(struct walk *walk, size_t count, const bool *is_used)
{
    AUTO_FREE enum node_id *next_child = xcalloc(count, sizeof(*next_child));
    AUTO_FREE enum node_id *sibling = xcalloc(count, sizeof(*sibling));
    for (enum node_id node = count - 1; node > 0; node--) {
        if (!is_used[node])
            continue;
        sibling[node] = next_child[walk->nodes[node].parent];
        next_child[walk->nodes[node].parent] = node;
    }
    for (enum node_id at = 0; at || next_child[0];) {
        enum node_id child = next_child[at];
        visit(walk, child ? child : at, child != 0);
        if (child)
            next_child[at] = sibling[child];
        at = child ? child : walk->nodes[at].parent;
    }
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
    const struct profile_node *nodes = profile->nodes;
    AUTO_FREE struct weight *weights = profile_self_weights(profile, profile->metric);
    AUTO_FREE struct weight *totals = xcalloc(profile->node_count, sizeof(*totals));
    AUTO_FREE bool *is_used = xcalloc(profile->node_count, sizeof(*is_used));
    for (enum node_id stack = profile->node_count - 1; stack > 0; stack--) {
        struct weight weight = weights[stack];
        enum node_id leaf =
            weight.value != 0 || weight.samples ? profile_code_leaf(profile, stack) : 0;
        if (leaf) {
            weight_add(&totals[leaf], weight);
            is_used[leaf] = true;
            if (function_choice_has(choice, nodes[leaf].frame->function))
                weight_add(&callers_callees->self, weight);
        }
        weight_add(&totals[nodes[stack].parent], totals[stack]);
        is_used[nodes[stack].parent] |= is_used[stack];
    }
    struct walk walk = {nodes, choice, totals, .callers.calls.no_lines = no_lines,
                        .callees.calls.no_lines = no_lines};
    walk_tree(&walk, profile->node_count, is_used);
    callers_callees->total = walk.whole.total;
    callers_callees->callers = finish_side(&walk.callers);
    callers_callees->callees = finish_side(&walk.callees);
}

void callers_callees_deinit(struct callers_callees *callers_callees)
{
    free(callers_callees->callers.items);
    free(callers_callees->callees.items);
}
