#include "analyzer/views/calls/call_paths.h"

#include "analyzer/base/alloc.h"
#include "analyzer/profile/depth_limit.h"
#include "analyzer/views/render/progress.h"

enum {
    /* Threads that each start the next would make a chain as long as the run. */
    MAX_CREATORS = 16
};

struct builder {
    struct call_paths *paths;
    struct call_set *calls;
    const struct profile *profile;
    const struct call_path_options *options;
    const struct frame *thread_mark; /* stands between a thread and its creator */
    size_t *last_paths;              /* by function: the number of paths when it was last met */
    size_t last_path_capacity;
    const struct frame **frames; /* of the current stack, leaf first */
    size_t frame_count;
    size_t frame_capacity;
    struct depth_limit limit;
};

static const struct function *function_at(const struct builder *builder, size_t step)
{
    return call_set_get(builder->calls, builder->paths->steps[step].call)->function;
}

/* Marks a function as seen in the current path, and returns whether it already was. */
static bool meet(struct builder *builder, const struct function *function)
{
    if (function->id >= builder->last_path_capacity)
        builder->last_paths = array_reserve(builder->last_paths, sizeof(*builder->last_paths),
                                            function->id + 1, &builder->last_path_capacity);
    bool was_met = builder->last_paths[function->id] == builder->paths->count;
    builder->last_paths[function->id] = builder->paths->count;
    return was_met;
}

/*
 * The step that a call of `next` folds back into, or NULL. A cycle through several functions is
 * folded when one of its calls comes again, not one of its functions, so that all of them stay.
 */
static struct call_step *find_recursion(const struct builder *builder, const struct call_path *path,
                                        const struct function *next)
{
    size_t last = builder->paths->step_count - 1;
    const struct function *current = function_at(builder, last);
    if (current == next)
        return &builder->paths->steps[last];
    for (size_t step = last; step > path->first; step--) {
        const struct function *function = function_at(builder, step);
        if (function == builder->thread_mark->function)
            break;
        if (function == next && function_at(builder, step - 1) == current)
            return &builder->paths->steps[step];
    }
    return NULL;
}

static void add_step(struct builder *builder, const struct call_path *path,
                     const struct frame *frame, const struct frame *site)
{
    struct call_paths *paths = builder->paths;
    bool may_fold = !builder->options->no_fold && meet(builder, frame->function);
    struct call_step *earlier = may_fold ? find_recursion(builder, path, frame->function) : NULL;
    if (earlier) {
        earlier->is_recursive = true;
        paths->step_count = earlier + 1 - paths->steps;
    } else {
        *ARRAY_PUSH(paths->steps, paths->step_count, paths->step_capacity) =
            (struct call_step){.call = call_set_add_frame(builder->calls, frame, site)};
    }
}

static void push_frame(struct builder *builder, const struct frame *frame)
{
    *ARRAY_PUSH(builder->frames, builder->frame_count, builder->frame_capacity) = frame;
}

static void push_stack(struct builder *builder, enum node_id stack)
{
    for (enum node_id node = stack; node; node = builder->profile->nodes[node].parent) {
        if (depth_limit_skips(&builder->limit, stack, &node))
            push_frame(builder, builder->limit.skipped.frame);
        push_frame(builder, builder->profile->nodes[node].frame);
    }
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

/* Makes a path from builder.frames. */
static void add_path(struct builder *builder, const struct weight *weight)
{
    struct call_paths *paths = builder->paths;
    const struct frame **frames = builder->frames;
    size_t count = builder->frame_count;
    struct call_path *path = &paths->items[paths->count++];
    *path = (struct call_path){.first = paths->step_count, .weight = weight};
    if (builder->options->inverted) {
        for (size_t i = 0; i < count; i++)
            add_step(builder, path, frames[i], i ? frames[i] : NULL);
    } else {
        for (size_t i = count; i-- > 0;)
            add_step(builder, path, frames[i], i + 1 < count ? frames[i + 1] : NULL);
    }
    path->length = paths->step_count - path->first;
}

size_t call_paths_common(const struct call_paths *paths, const struct call_path *a,
                         const struct call_path *b)
{
    size_t common = 0;
    while (common < a->length && common < b->length &&
           paths->steps[a->first + common].call == paths->steps[b->first + common].call)
        common++;
    return common;
}

static int compare_paths(const void *left, const void *right, void *context)
{
    const struct call_paths *paths = context;
    const struct call_path *a = left, *b = right;
    size_t common = call_paths_common(paths, a, b);
    if (common == a->length || common == b->length)
        return COMPARE(a->length, b->length);
    return COMPARE(paths->steps[a->first + common].call, paths->steps[b->first + common].call);
}

void call_paths_init(struct call_paths *paths, const struct profile *profile, enum metric metric,
                     const struct call_path_options *options, struct call_set *calls)
{
    const struct profile_series *series = &profile->series[metric];
    *paths = (struct call_paths){.items = xcalloc(series->count, sizeof(*paths->items))};
    struct builder builder = {
        .paths = paths,
        .calls = calls,
        .profile = profile,
        .options = options,
        .thread_mark = symbols_placeholder(profile->symbols, "[new thread]")->frames,
    };
    depth_limit_init(&builder.limit, profile, METRIC_BIT(metric));
    for (size_t i = 0; i < series->count; i++) {
        progress_update("building the tree", i, series->count);
        builder.frame_count = 0;
        push_stack(&builder, series->entries[i].stack);
        if (options->under_creator)
            push_creators(&builder, series->entries[i].thread);
        if (builder.frame_count > 0)
            add_path(&builder, &series->entries[i].weight);
    }
    qsort_r(paths->items, paths->count, sizeof(*paths->items), compare_paths, paths);
    progress_end();
    depth_limit_deinit(&builder.limit);
    free(builder.frames);
    free(builder.last_paths);
}

void call_paths_deinit(struct call_paths *paths)
{
    free(paths->items);
    free(paths->steps);
}
