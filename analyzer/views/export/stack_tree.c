#include "analyzer/views/export/stack_tree.h"

#include "analyzer/base/alloc.h"

struct merger {
    struct stack_tree *tree;
    const struct matching *matching; /* or NULL */
    bool has_lines;
    struct numbering functions;
    struct line_numbering sites;
    enum side side;
    const bool *is_used; /* by node_id of that side */
};

static uint32_t merge_function(struct merger *merger, enum side side,
                               const struct profile_node *node)
{
    struct stack_tree *tree = merger->tree;
    const struct matching *matching = merger->matching;
    const struct function *function = node->frame->function;
    uint32_t id = matching ? matching_id(matching, side, function) : function->id;
    uint32_t number = numbering_of_key(&merger->functions, id, 0, NULL);
    if (number == tree->function_count) {
        const char *group = matching ? matching->items[id].group_name : NULL;
        *ARRAY_PUSH(tree->functions, tree->function_count, tree->function_capacity) =
            (struct tree_function){
                .function = function,
                .name = group ? group : function->name,
                .short_name =
                    group ? group : symbols_short_name(tree->profiles[side]->symbols, function),
                .kind = export_code_kind(node),
            };
    }
    return number;
}

static uint32_t merge_site(void *state, enum node_id id)
{
    struct merger *merger = state;
    if (!merger->is_used[id])
        return MERGED_SKIP;
    struct stack_tree *tree = merger->tree;
    const struct profile_node *node = &tree->profiles[merger->side]->nodes[id];
    uint32_t function = merge_function(merger, merger->side, node);
    uint32_t site = merger->has_lines ? line_numbering_of(&merger->sites, node->frame) : function;
    if (site == tree->site_count)
        *ARRAY_PUSH(tree->sites, tree->site_count, tree->site_capacity) =
            (struct tree_site){function, merger->has_lines ? node->frame : NULL};
    return site;
}

/* Whether each node lies on a stack that has a weight. The caller frees the array. */
static bool *find_used_nodes(const struct profile *profile)
{
    bool *is_used = xcalloc(profile->node_count, sizeof(*is_used));
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        for (size_t i = 0; i < profile->series[metric].count; i++)
            is_used[profile->series[metric].entries[i].stack] = true;
    }
    for (size_t i = profile->node_count - 1; i > 0; i--)
        is_used[profile->nodes[i].parent] |= is_used[i];
    return is_used;
}

static void merge_side(struct merger *merger, enum side side)
{
    struct stack_tree *tree = merger->tree;
    const struct profile *profile = tree->profiles[side];
    AUTO_FREE bool *is_used = find_used_nodes(profile);
    merger->side = side;
    merger->is_used = is_used;
    tree->node_of[side] = merged_tree_add(&tree->merged, profile, merge_site, merger);
}

static void merge(struct merger *merger)
{
    /* A function on both sides is described as it is now. */
    merge_side(merger, AFTER);
    if (merger->tree->profiles[BEFORE])
        merge_side(merger, BEFORE);
    numbering_deinit(&merger->functions);
    line_numbering_deinit(&merger->sites);
}

void stack_tree_init(struct stack_tree *tree, const struct profile *profile, bool has_lines)
{
    *tree = (struct stack_tree){.profiles[AFTER] = profile};
    merge(&(struct merger){tree, .has_lines = has_lines});
}

void stack_tree_init_compared(struct stack_tree *tree, const struct comparison *comparison)
{
    *tree = (struct stack_tree){
        .profiles = {comparison->profiles[BEFORE], comparison->profiles[AFTER]}};
    merge(&(struct merger){tree, .matching = &comparison->matching});
}

void stack_tree_deinit(struct stack_tree *tree)
{
    merged_tree_deinit(&tree->merged);
    free(tree->sites);
    free(tree->functions);
    free(tree->node_of[BEFORE]);
    free(tree->node_of[AFTER]);
}

struct weight *stack_tree_self(const struct stack_tree *tree, enum side side, enum metric metric)
{
    if (!tree->profiles[side])
        return xcalloc(tree->merged.count, sizeof(struct weight));
    return merged_tree_self(&tree->merged, tree->node_of[side],
                            &tree->profiles[side]->series[metric]);
}
