#include "analyzer/calls/call_tree.h"

#include "analyzer/base/alloc.h"
#include "analyzer/render/progress.h"

enum {
    /* Threads that each start the next would make a chain as long as the run. */
    MAX_CREATORS = 16
};

struct builder {
    struct call_tree *tree;
    const struct profile *profile;
    const struct call_tree_options *options;
    const struct frame *thread_mark; /* stands between a thread and its creator */
    struct id_map steps;             /* from a node and a call to the node that it leads to */
    const struct frame **frames;     /* of the stack at hand, leaf first */
    size_t frame_count;
    size_t frame_capacity;
};

static const struct function *function_of(const struct call_tree *tree, uint32_t node)
{
    return node ? call_tree_call(tree, node)->function : NULL;
}

/*
 * The node that a step folds back into, or 0. A cycle through several functions is folded when one
 * of its calls comes again, not one of its functions, so that all of them stay in the tree.
 */
static uint32_t find_recursion(const struct builder *builder, uint32_t from,
                               const struct function *next)
{
    const struct call_tree *tree = builder->tree;
    const struct function *current = function_of(tree, from);
    if (current == next)
        return from;
    for (uint32_t node = from; node; node = tree->nodes[node].parent) {
        const struct function *function = function_of(tree, node);
        if (function == builder->thread_mark->function)
            break;
        if (function == next && function_of(tree, tree->nodes[node].parent) == current)
            return node;
    }
    return 0;
}

static uint32_t step(struct builder *builder, uint32_t from, const struct frame *frame,
                     const struct frame *site)
{
    struct call_tree *tree = builder->tree;
    uint32_t call = call_set_add(&tree->calls, frame->function, site);
    uint32_t node = id_map_find(&builder->steps, from, call);
    if (node)
        return node;
    node = builder->options->no_fold ? 0 : find_recursion(builder, from, frame->function);
    if (node) {
        tree->nodes[node].is_recursive = true;
    } else {
        struct call_node added = {call, from, .depth = tree->nodes[from].depth + 1};
        node = tree->count;
        *ARRAY_PUSH(tree->nodes, tree->count, tree->capacity) = added;
    }
    id_map_put(&builder->steps, from, call, node);
    return node;
}

static void push_frame(struct builder *builder, const struct frame *frame)
{
    *ARRAY_PUSH(builder->frames, builder->frame_count, builder->frame_capacity) = frame;
}

static void push_stack(struct builder *builder, uint32_t stack)
{
    for (uint32_t node = stack; node; node = builder->profile->nodes[node].parent)
        push_frame(builder, builder->profile->nodes[node].frame);
}

static void push_creators(struct builder *builder, uint32_t index)
{
    for (int i = 0; i < MAX_CREATORS; i++) {
        const struct profile_thread *thread = &builder->profile->threads[index];
        if (!thread->creator_stack)
            return;
        push_frame(builder, builder->thread_mark);
        push_stack(builder, thread->creator_stack);
        if (thread->creator == index)
            return;
        index = thread->creator;
    }
}

/* Adds the frames at hand. The weight goes to the last node's total, and is passed up later. */
static void add_frames(struct builder *builder, struct weight weight)
{
    const struct frame **frames = builder->frames;
    size_t count = builder->frame_count;
    uint32_t node = 0;
    uint32_t leaf = 0;
    if (builder->options->inverted) {
        node = leaf = step(builder, 0, frames[0], NULL);
        for (size_t i = 1; i < count; i++)
            node = step(builder, node, frames[i], frames[i]);
    } else {
        for (size_t i = count; i-- > 0;)
            node = leaf = step(builder, node, frames[i], i + 1 < count ? frames[i + 1] : NULL);
    }
    weight_add(&builder->tree->nodes[leaf].self, weight);
    weight_add(&builder->tree->nodes[node].total, weight);
}

void call_tree_init(struct call_tree *tree, const struct profile *profile, enum metric metric,
                    const struct call_tree_options *options)
{
    *tree = (struct call_tree){.calls.no_lines = options->no_lines};
    *ARRAY_PUSH(tree->nodes, tree->count, tree->capacity) = (struct call_node){0};
    struct builder builder = {
        .tree = tree,
        .profile = profile,
        .options = options,
        .thread_mark = symbols_placeholder(profile->symbols, "[new thread]")->frames,
    };
    const struct profile_series *series = &profile->series[metric];
    for (size_t i = 0; i < series->count; i++) {
        progress_update("building the tree", i, series->count);
        builder.frame_count = 0;
        push_stack(&builder, series->entries[i].stack);
        if (options->under_creator)
            push_creators(&builder, series->entries[i].thread);
        if (builder.frame_count > 0)
            add_frames(&builder, series->entries[i].weight);
    }
    for (size_t node = tree->count; --node > 0;)
        weight_add(&tree->nodes[tree->nodes[node].parent].total, tree->nodes[node].total);
    progress_end();
    free(builder.frames);
    id_map_deinit(&builder.steps);
}

void call_tree_deinit(struct call_tree *tree)
{
    free(tree->nodes);
    call_set_deinit(&tree->calls);
}
