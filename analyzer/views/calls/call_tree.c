/*
 * Walks the sorted paths, and drops a node as soon as its total is known to be too small. An
 * inverted tree shares few nodes between stacks, so building all of it with merged_tree.h would
 * take too much memory.
 */
#include "analyzer/views/calls/call_tree.h"

#include <math.h>

#include "analyzer/base/alloc.h"
#include "analyzer/views/calls/trim.h"

struct builder {
    struct call_tree *tree;
    const struct call_tree_options *options;
    struct weight whole;
    double least;  /* a node with a smaller total cannot be among the top */
    uint32_t open; /* the current path's last node; it and its ancestors may still grow */
};

static bool is_kept(const struct builder *builder, const struct call_node *node)
{
    const struct call_tree_options *options = builder->options;
    return (!options->max_depth || node->depth <= options->max_depth) &&
           node->total.value >= builder->least &&
           trim_keeps(&options->trim, node->total, builder->whole);
}

static int compare_descending(const void *left, const void *right)
{
    return COMPARE(*(const double *)right, *(const double *)left);
}

/* Raises `least` to the total of the last node that --top can show so far. */
static void raise_least(struct builder *builder)
{
    const struct call_tree *tree = builder->tree;
    AUTO_FREE double *totals = xcalloc(tree->count, sizeof(*totals));
    for (size_t node = 1; node < tree->count; node++)
        totals[node] = is_kept(builder, &tree->nodes[node]) ? tree->nodes[node].total.value : 0;
    qsort(totals, tree->count, sizeof(*totals), compare_descending);
    builder->least = fmax(builder->least, totals[builder->options->trim.top - 1]);
}

/* Dropping a node also drops all later nodes, which are its descendants. */
static void close_to_depth(struct builder *builder, size_t depth)
{
    struct call_tree *tree = builder->tree;
    while (tree->nodes[builder->open].depth > depth) {
        const struct call_node *node = &tree->nodes[builder->open];
        weight_add(&tree->nodes[node->parent].total, node->total);
        if (!is_kept(builder, node))
            tree->count = builder->open;
        builder->open = node->parent;
    }
}

static void add_path(struct builder *builder, const struct call_step *steps,
                     const struct call_path *path, size_t common)
{
    struct call_tree *tree = builder->tree;
    for (size_t i = common; i < path->length; i++) {
        *ARRAY_PUSH(tree->nodes, tree->count, tree->capacity) =
            (struct call_node){steps[i].call, builder->open, .depth = i + 1};
        builder->open = tree->count - 1;
        tree->untrimmed_count++;
    }
    uint32_t root = 0;
    for (uint32_t node = builder->open; node; root = node, node = tree->nodes[node].parent)
        tree->nodes[node].is_recursive |= steps[tree->nodes[node].depth - 1].is_recursive;
    weight_add(&tree->nodes[builder->options->paths.inverted ? root : builder->open].self,
               *path->weight);
    weight_add(&tree->nodes[builder->open].total, *path->weight);
}

void call_tree_init(struct call_tree *tree, const struct profile *profile, enum metric metric,
                    const struct call_tree_options *options)
{
    *tree = (struct call_tree){.calls.no_lines = options->paths.no_lines};
    *ARRAY_PUSH(tree->nodes, tree->count, tree->capacity) = (struct call_node){0};
    struct call_paths paths;
    call_paths_init(&paths, profile, metric, &options->paths, &tree->calls);
    struct builder builder = {tree, options, .whole = profile->series[metric].total};
    size_t next_raise = options->trim.top;
    for (const struct call_path *path = paths.items; path < paths.items + paths.count; path++) {
        size_t common = path > paths.items ? call_paths_common(&paths, path - 1, path) : 0;
        close_to_depth(&builder, common);
        if (next_raise && tree->count > next_raise) {
            raise_least(&builder);
            next_raise = 2 * tree->count;
        }
        add_path(&builder, paths.steps + path->first, path, common);
    }
    close_to_depth(&builder, 0);
    call_paths_deinit(&paths);
}

void call_tree_deinit(struct call_tree *tree)
{
    free(tree->nodes);
    call_set_deinit(&tree->calls);
}
