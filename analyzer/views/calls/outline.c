#include "analyzer/views/calls/outline.h"

#include "analyzer/base/alloc.h"
#include "analyzer/views/calls/trim.h"

/* The nodes that are shown, linked. Each array has a place for every node. */
struct links {
    uint32_t *first_child;
    uint32_t *next_sibling;
    uint32_t *row; /* plus 1 */
};

/* A node comes after its parent, even where their totals are equal. */
static int compare_nodes(const void *left, const void *right, void *context)
{
    const struct call_tree *tree = context;
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    const struct call_node *nodes = tree->nodes;
    if (nodes[a].total.value != nodes[b].total.value)
        return nodes[a].total.value < nodes[b].total.value ? 1 : -1;
    if (nodes[a].depth != nodes[b].depth)
        return nodes[a].depth < nodes[b].depth ? -1 : 1;
    int order = call_compare(call_tree_call(tree, a), call_tree_call(tree, b));
    return order ? order : COMPARE(a, b);
}

/* Returns their number, and the nodes themselves heaviest first. */
static size_t choose_nodes(const struct call_tree *tree, const struct rows_options *trim,
                           uint32_t *chosen)
{
    size_t count = 0;
    for (uint32_t node = 1; node < tree->count; node++)
        chosen[count++] = node;
    qsort_r(chosen, count, sizeof(*chosen), compare_nodes, (void *)tree);
    return trim_count(trim, count);
}

static void add_row(struct outline *outline, const struct call_tree *tree,
                    const struct links *links, uint32_t node)
{
    uint32_t parent = tree->nodes[node].parent;
    uint32_t parent_row = links->row[parent];
    bool is_fork = links->next_sibling[links->first_child[parent]] != 0;
    outline->rows[outline->count] = (struct outline_row){
        .node = node,
        .parent = parent_row,
        .indent = (parent_row ? outline->rows[parent_row - 1].indent : 0) + is_fork,
        .is_fork = is_fork,
        .is_last = links->next_sibling[node] == 0,
    };
    links->row[node] = ++outline->count;
}

/* Depth first, with no recursion, since a tree may be as deep as a stack. */
static uint32_t next_node(const struct call_tree *tree, const struct links *links, uint32_t node)
{
    if (links->first_child[node])
        return links->first_child[node];
    while (node && !links->next_sibling[node])
        node = tree->nodes[node].parent;
    return links->next_sibling[node];
}

void outline_init(struct outline *outline, const struct call_tree *tree,
                  const struct rows_options *trim)
{
    AUTO_FREE uint32_t *chosen = xcalloc(tree->count, sizeof(*chosen));
    size_t count = choose_nodes(tree, trim, chosen);

    AUTO_FREE uint32_t *room = xcalloc(tree->count * 3, sizeof(*room));
    struct links links = {room, room + tree->count, room + tree->count * 2};
    for (size_t i = count; i-- > 0;) {
        uint32_t *first = &links.first_child[tree->nodes[chosen[i]].parent];
        links.next_sibling[chosen[i]] = *first;
        *first = chosen[i];
    }
    *outline = (struct outline){.rows = xcalloc(count, sizeof(*outline->rows))};
    for (uint32_t node = links.first_child[0]; node; node = next_node(tree, &links, node))
        add_row(outline, tree, &links, node);
}

void outline_deinit(struct outline *outline)
{
    free(outline->rows);
}
