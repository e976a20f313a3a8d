#include "analyzer/profile/profile.h"

#include "analyzer/base/alloc.h"
#include "analyzer/profile/barriers.h"

const struct profile_process *profile_first_process(const struct profile *profile)
{
    for (size_t i = 0; i < profile->process_count; i++) {
        if (profile->processes[i].is_selected)
            return &profile->processes[i];
    }
    return profile->processes;
}

const char *profile_wait_name(const struct profile *profile, const char *state)
{
    for (size_t i = 0; i < profile->wait_count; i++) {
        if (profile->waits[i].state == state)
            return profile->waits[i].name;
    }
    return NULL;
}

enum node_id profile_code_leaf(const struct profile *profile, enum node_id stack)
{
    const struct profile_node *node = &profile->nodes[stack];
    return node->kind == NODE_STATE && node->parent ? node->parent : stack;
}

enum node_id profile_user_leaf(const struct profile *profile, enum node_id stack)
{
    enum node_id code = profile_code_leaf(profile, stack);
    enum node_id user = profile->nodes[code].user_leaf;
    const struct profile_node *leaf = &profile->nodes[code];
    return user && (leaf->kind == NODE_CODE || node_is_barrier(leaf)) ? user : code;
}

struct weight *profile_self_weights(const struct profile *profile, enum metric metric)
{
    struct weight *weights = xcalloc(profile->node_count, sizeof(*weights));
    const struct profile_series *series = &profile->series[metric];
    for (size_t i = 0; i < series->count; i++)
        weight_add(&weights[series->entries[i].stack], series->entries[i].weight);
    return weights;
}

size_t profile_path(const struct profile *profile, enum node_id stack, enum node_id *path)
{
    for (enum node_id node = stack; node; node = profile->nodes[node].parent)
        path[profile->nodes[node].depth - 1] = node;
    return profile->nodes[stack].depth;
}

size_t profile_max_depth(const struct profile *profile)
{
    size_t depth = 0;
    for (size_t i = 0; i < profile->node_count; i++)
        depth = profile->nodes[i].depth > depth ? profile->nodes[i].depth : depth;
    return depth;
}
