/* The tree of named frames that all processes and metrics share. */
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/profile/barriers.h"
#include "analyzer/profile/loader.h"

static enum node_id node_add(struct loader *loader, struct profile_node node,
                             struct node_matches matches)
{
    struct profile *profile = loader->profile;
    if (profile->node_count == UINT32_MAX)
        alloc_fail();
    size_t count = profile->node_count;
    *ARRAY_PUSH(loader->matches, count, loader->match_capacity) = matches;
    *ARRAY_PUSH(profile->nodes, profile->node_count, loader->node_capacity) = node;
    return profile->node_count - 1;
}

void nodes_init(struct loader *loader)
{
    node_add(loader, (struct profile_node){.kind = NODE_LABEL},
             (struct node_matches){.is_focused = !loader->focus});
}

static enum node_id node_add_frame(struct loader *loader, struct profile_node node)
{
    const struct function *function = node.frame->function;
    struct node_matches matches = loader->matches[node.parent];
    matches.is_focused = matches.is_focused || patterns_match(loader->focus, function);
    matches.is_ignored |= loader->ignore && patterns_match(loader->ignore, function);
    matches.has_script_frame |= function->module->is_script;
    matches.is_in_mpi_wait = matches.is_in_mpi_wait || mpi_call_may_wait(function);
    const struct profile_node *parent = &loader->profile->nodes[node.parent];
    bool is_user = node.kind == NODE_CODE && !node.frame->is_system;
    node.user_leaf = is_user ? (enum node_id)loader->profile->node_count : parent->user_leaf;
    node.depth = parent->depth + 1;
    node.has_root_in_program =
        node.parent ? parent->has_root_in_program : node.location->module->is_program;
    return node_add(loader, node, matches);
}

/* The inline functions of profinj.h are compiled into the user's program. */
static bool is_from_our_header(const struct function *function)
{
    return function->name[0] == 'p' && function->file &&
           strcmp(path_base(function->file), "profinj.h") == 0;
}

enum node_id node_for(struct loader *loader, enum node_id parent, enum node_kind kind,
                      const struct location *location)
{
    /* The kind fits in the pointer's low bits. */
    uint64_t key = (uintptr_t)location + kind;
    enum node_id node = id_map_find(&loader->node_ids, key, parent);
    if (node)
        return node;
    node = parent;
    for (size_t i = location->frame_count; i-- > 0;) {
        const struct frame *frame = &location->frames[i];
        if (!is_from_our_header(frame->function))
            node =
                node_add_frame(loader, (struct profile_node){frame, location, node, .kind = kind});
    }
    if (node)
        id_map_put(&loader->node_ids, key, parent, node);
    return node;
}

enum node_id node_for_label(struct loader *loader, enum node_id parent, const char *name)
{
    return node_for(loader, parent, NODE_LABEL,
                    symbols_placeholder(loader->profile->symbols, name));
}

enum node_id node_with_barrier(struct loader *loader, enum node_id stack)
{
    const struct profile *profile = loader->profile;
    enum node_id code = profile_code_leaf(profile, stack);
    if (profile->nodes[code].kind != NODE_CODE)
        return stack;
    enum node_id leaf = id_map_find(&loader->barrier_nodes, code, 0);
    if (!leaf) {
        const char *label =
            barrier_label(profile, &loader->cfg_cache, code, loader->matches[code].is_in_mpi_wait);
        leaf = label ? node_for_label(loader, code, label) : code;
        id_map_put(&loader->barrier_nodes, code, 0, leaf);
    }
    return code == stack ? leaf
                         : node_for(loader, leaf, NODE_STATE, profile->nodes[stack].location);
}

/* One overload may call another, and the last calls malloc: together they are the allocator. */
static enum node_id without_operator_new(const struct profile *profile, enum node_id stack)
{
    while (profile->nodes[stack].parent &&
           starts_with(profile->nodes[stack].frame->function->name, "operator new"))
        stack = profile->nodes[stack].parent;
    return stack;
}

enum node_id node_trimmed(struct loader *loader, enum metric metric, enum node_id stack)
{
    const struct profile *profile = loader->profile;
    enum node_id code = profile_code_leaf(profile, stack);
    enum node_id leaf =
        metric_table[metric].is_allocation ? without_operator_new(profile, code) : code;
    if (profile->query.filter.user_code)
        leaf = profile_user_leaf(profile, leaf);
    if (leaf == code)
        return stack;
    return code == stack ? leaf
                         : node_for(loader, leaf, NODE_STATE, profile->nodes[stack].location);
}
