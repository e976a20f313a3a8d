/* The tree of named frames that all processes and metrics share. */
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/profile/loader.h"

static uint32_t node_add(struct profile *profile, struct profile_node node, struct node_marks marks)
{
    struct loader *loader = profile->loader;
    if (profile->node_count == UINT32_MAX)
        alloc_fail();
    size_t count = profile->node_count;
    *ARRAY_PUSH(loader->marks, count, loader->mark_capacity) = marks;
    *ARRAY_PUSH(profile->nodes, profile->node_count, loader->node_capacity) = node;
    return profile->node_count - 1;
}

void nodes_init(struct profile *profile)
{
    node_add(profile, (struct profile_node){.kind = NODE_LABEL},
             (struct node_marks){.is_focused = !profile->loader->focus});
}

static uint32_t node_add_frame(struct profile *profile, struct profile_node node)
{
    struct loader *loader = profile->loader;
    const struct function *function = node.frame->function;
    struct node_marks marks = loader->marks[node.parent];
    marks.is_focused = marks.is_focused || patterns_match(loader->focus, function);
    marks.is_ignored |= loader->ignore && patterns_match(loader->ignore, function);
    if (node.kind == NODE_CODE && !node.frame->is_system)
        marks.user_leaf = profile->node_count;
    node.depth = profile->nodes[node.parent].depth + 1;
    return node_add(profile, node, marks);
}

/* The marks of profinj.h are compiled into the user's program. */
static bool is_from_our_header(const struct function *function)
{
    return function->name[0] == 'p' && function->file &&
           strcmp(path_base(function->file), "profinj.h") == 0;
}

uint32_t node_for(struct profile *profile, uint32_t parent, enum node_kind kind,
                  const struct location *location)
{
    /* The kind fits in the pointer's low bits. */
    uint64_t key = (uintptr_t)location + kind;
    uint32_t node = id_map_find(&profile->loader->node_ids, key, parent);
    if (node)
        return node;
    node = parent;
    for (size_t i = location->frame_count; i-- > 0;) {
        const struct frame *frame = &location->frames[i];
        if (!is_from_our_header(frame->function))
            node =
                node_add_frame(profile, (struct profile_node){frame, location, node, .kind = kind});
    }
    if (node)
        id_map_put(&profile->loader->node_ids, key, parent, node);
    return node;
}

uint32_t node_for_label(struct profile *profile, uint32_t parent, const char *name)
{
    return node_for(profile, parent, NODE_LABEL, symbols_placeholder(profile->symbols, name));
}

/* One form may call another, and the last calls malloc: together they are the allocator. */
static uint32_t without_operator_new(const struct profile *profile, uint32_t stack)
{
    while (profile->nodes[stack].parent &&
           starts_with(profile->nodes[stack].frame->function->name, "operator new"))
        stack = profile->nodes[stack].parent;
    return stack;
}

uint32_t node_trimmed(struct profile *profile, enum metric metric, uint32_t stack)
{
    uint32_t code = profile_code_leaf(profile, stack);
    uint32_t leaf = metric_table[metric].is_allocation ? without_operator_new(profile, code) : code;
    if (profile->query.filter.user_code)
        leaf = profile_user_leaf(profile, leaf);
    if (leaf == code)
        return stack;
    return code == stack ? leaf
                         : node_for(profile, leaf, NODE_STATE, profile->nodes[stack].location);
}

uint32_t profile_code_leaf(const struct profile *profile, uint32_t stack)
{
    const struct profile_node *node = &profile->nodes[stack];
    return node->kind == NODE_STATE && node->parent ? node->parent : stack;
}

uint32_t profile_user_leaf(const struct profile *profile, uint32_t stack)
{
    uint32_t code = profile_code_leaf(profile, stack);
    uint32_t user = profile->loader->marks[code].user_leaf;
    return user && profile->nodes[code].kind == NODE_CODE ? user : code;
}

struct weight *profile_self_weights(const struct profile *profile, enum metric metric)
{
    struct weight *weights = xcalloc(profile->node_count, sizeof(*weights));
    const struct profile_series *series = &profile->series[metric];
    for (size_t i = 0; i < series->count; i++)
        weight_add(&weights[series->entries[i].stack], series->entries[i].weight);
    return weights;
}

size_t profile_path(const struct profile *profile, uint32_t stack, uint32_t *path)
{
    for (uint32_t node = stack; node; node = profile->nodes[node].parent)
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
