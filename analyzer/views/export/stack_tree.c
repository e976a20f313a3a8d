#include "analyzer/views/export/stack_tree.h"

#include "analyzer/base/alloc.h"

struct merger {
    struct stack_tree *tree;
    const struct matching *matching; /* or NULL */
    bool has_lines;
    struct numbering functions;
    struct sites sites;
    struct id_map children; /* from a parent and a site to a node */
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

static uint32_t merge_site(struct merger *merger, enum side side, const struct profile_node *node)
{
    struct stack_tree *tree = merger->tree;
    uint32_t function = merge_function(merger, side, node);
    uint32_t site = merger->has_lines ? sites_number(&merger->sites, node->frame) : function;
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
    uint32_t *node_of = tree->node_of[side] = xcalloc(profile->node_count, sizeof(*node_of));
    for (size_t i = 1; i < profile->node_count; i++) {
        if (!is_used[i])
            continue;
        struct tree_node node = {node_of[profile->nodes[i].parent],
                                 merge_site(merger, side, &profile->nodes[i])};
        node_of[i] = id_map_find(&merger->children, node.parent, node.site);
        if (node_of[i] == 0) {
            node_of[i] = tree->node_count;
            id_map_put(&merger->children, node.parent, node.site, node_of[i]);
            *ARRAY_PUSH(tree->nodes, tree->node_count, tree->node_capacity) = node;
        }
    }
}

static void merge(struct merger *merger)
{
    struct stack_tree *tree = merger->tree;
    *ARRAY_PUSH(tree->nodes, tree->node_count, tree->node_capacity) = (struct tree_node){0};
    /* A function on both sides is described as it is now. */
    merge_side(merger, AFTER);
    if (tree->profiles[BEFORE])
        merge_side(merger, BEFORE);
    numbering_deinit(&merger->functions);
    sites_deinit(&merger->sites);
    id_map_deinit(&merger->children);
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
    free(tree->nodes);
    free(tree->sites);
    free(tree->functions);
    free(tree->node_of[BEFORE]);
    free(tree->node_of[AFTER]);
}

struct weight *stack_tree_self(const struct stack_tree *tree, enum side side, enum metric metric)
{
    struct weight *self = xcalloc(tree->node_count, sizeof(*self));
    const struct profile *profile = tree->profiles[side];
    for (size_t i = 0; profile && i < profile->series[metric].count; i++) {
        const struct profile_entry *entry = &profile->series[metric].entries[i];
        weight_add(&self[tree->node_of[side][entry->stack]], entry->weight);
    }
    return self;
}
