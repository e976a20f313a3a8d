#include "analyzer/profile/merged_tree.h"

#include "analyzer/base/alloc.h"

enum merged_id *merged_tree_add(struct merged_tree *tree, const struct profile *profile,
                                uint32_t (*key_of)(void *state, enum node_id node), void *state)
{
    if (tree->count == 0)
        *ARRAY_PUSH(tree->nodes, tree->count, tree->capacity) = (struct merged_node){0};
    enum merged_id *merged_of = xcalloc(profile->node_count, sizeof(*merged_of));
    for (enum node_id id = 1; id < profile->node_count; id++) {
        struct merged_node node = {merged_of[profile->nodes[id].parent], key_of(state, id)};
        if (node.key == MERGED_SKIP)
            continue;
        merged_of[id] = id_map_intern(&tree->children, node.parent, node.key);
        if (merged_of[id] == tree->count)
            *ARRAY_PUSH(tree->nodes, tree->count, tree->capacity) = node;
    }
    return merged_of;
}

struct weight *merged_tree_self(const struct merged_tree *tree, const enum merged_id *merged_of,
                                const struct profile_series *series)
{
    struct weight *self = xcalloc(tree->count, sizeof(*self));
    for (size_t i = 0; i < series->count; i++)
        weight_add(&self[merged_of[series->entries[i].stack]], series->entries[i].weight);
    return self;
}

void merged_tree_deinit(struct merged_tree *tree)
{
    free(tree->nodes);
    id_map_deinit(&tree->children);
}
