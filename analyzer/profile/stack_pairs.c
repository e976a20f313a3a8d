#include "analyzer/profile/stack_pairs.h"

#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/profile/loader.h"

struct pending_pair {
    enum loader_stack accessor;
    enum loader_stack owner;
    struct pair_weight weight;
};

void pair_weight_add(struct pair_weight *sum, const struct pair_weight *part)
{
    weight_add(&sum->total, part->total);
    sum->major += part->major;
    sum->kernel += part->kernel;
    sum->inferred += part->inferred;
}

void stack_pairs_deinit(struct stack_pairs *pairs)
{
    free(pairs->items);
    free(pairs->pending);
    id_map_deinit(&pairs->ids);
}

void stack_pairs_add(struct stack_pairs *pairs, enum loader_stack accessor, enum loader_stack owner,
                     uint32_t flags, struct weight weight, bool is_inferred)
{
    size_t count = pairs->pending_ids.count;
    uint32_t id = id_map_intern(&pairs->pending_ids, accessor, owner);
    if (id > count)
        *ARRAY_PUSH(pairs->pending, count, pairs->pending_capacity) =
            (struct pending_pair){accessor, .owner = owner};
    pair_weight_add(&pairs->pending[id - 1].weight,
                    &(struct pair_weight){
                        .total = weight,
                        .major = flags & DUMP_SAMPLE_MAJOR ? weight.value : 0,
                        .kernel = flags & DUMP_SAMPLE_KERNEL ? weight.value : 0,
                        .inferred = is_inferred ? weight.value : 0,
                    });
}

/* Pairs with the same two keys are summed, and keep the nodes of the first. */
static void merge(struct stack_pairs *pairs, uint32_t accessor_key, uint32_t owner_key,
                  const struct stack_pair *pair)
{
    uint32_t id = id_map_intern(&pairs->ids, accessor_key, owner_key);
    if (id > pairs->count)
        *ARRAY_PUSH(pairs->items, pairs->count, pairs->capacity) = *pair;
    else
        pair_weight_add(&pairs->items[id - 1].weight, &pair->weight);
}

void stack_pairs_resolve(struct stack_pairs *pairs, struct loader *loader,
                         enum metric accessor_metric, enum metric owner_metric)
{
    for (size_t i = 0; i < pairs->pending_ids.count; i++) {
        const struct pending_pair *pending = &pairs->pending[i];
        enum node_id accessor = stacks_labelled_node(loader, accessor_metric, pending->accessor, 0);
        enum node_id owner = stacks_labelled_node(loader, owner_metric, pending->owner, 0);
        struct node_matches first = loader->matches[accessor], second = loader->matches[owner];
        accessor = node_trimmed(loader, accessor_metric, accessor);
        owner = node_trimmed(loader, owner_metric, owner);
        if ((first.is_focused || second.is_focused) && !first.is_ignored && !second.is_ignored)
            merge(pairs, accessor, owner,
                  &(struct stack_pair){accessor, owner, .weight = pending->weight});
    }
    id_map_deinit(&pairs->pending_ids);
}

/* The same for all nodes on one line, or in one function. */
static uint32_t group_key(struct id_map *keys, enum row_key by, const struct frame *frame)
{
    if (by == BY_FUNCTION)
        return id_map_intern(keys, (uintptr_t)frame->function, 0);
    return id_map_intern(keys, (uintptr_t)frame->file,
                         id_map_intern(keys, (uintptr_t)frame->function, frame->line));
}

static const char *detail_of(const struct profile_node *leaf)
{
    const char *name = leaf->frame->function->name;
    return leaf->kind == NODE_STATE && strcmp(name, INFERRED_OWNER) != 0 ? name : NULL;
}

static int pair_compare(const void *left, const void *right)
{
    const struct stack_pair *a = left, *b = right;
    int order = COMPARE(b->weight.total.value, a->weight.total.value);
    if (!order)
        order = COMPARE(a->accessor, b->accessor);
    return order ? order : COMPARE(a->owner, b->owner);
}

struct stack_pair *stack_pairs_group(const struct stack_pairs *pairs, const struct profile *profile,
                                     enum row_key by, bool user_code, size_t *count)
{
    enum node_id (*leaf_of)(const struct profile *, enum node_id) =
        user_code ? profile_user_leaf : profile_code_leaf;
    struct stack_pairs groups = {0};
    struct id_map keys = {0};
    for (size_t i = 0; i < pairs->count; i++) {
        struct stack_pair pair = pairs->items[i];
        pair.detail = detail_of(&profile->nodes[pair.owner]);
        pair.accessor = leaf_of(profile, pair.accessor);
        pair.owner = leaf_of(profile, pair.owner);
        uint32_t owner_key = group_key(&keys, by, profile->nodes[pair.owner].frame);
        if (pair.detail)
            owner_key = id_map_intern(&keys, (uintptr_t)pair.detail, owner_key);
        merge(&groups, group_key(&keys, by, profile->nodes[pair.accessor].frame), owner_key, &pair);
    }
    id_map_deinit(&keys);
    id_map_deinit(&groups.ids);
    if (groups.count)
        qsort(groups.items, groups.count, sizeof(*groups.items), pair_compare);
    *count = groups.count;
    return groups.items;
}
