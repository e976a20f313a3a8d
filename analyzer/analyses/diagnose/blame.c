#include "analyzer/analyses/diagnose/blame.h"

#include "analyzer/analyses/memory/wrappers.h"

static const char *const runtimes[] = {
    "libc.so*", "libstdc++.so*", "libc++.so*", "ld-linux*", NULL,
};

bool function_is_stub(const struct function *function)
{
    return fnmatch("*@plt", function->name, 0) == 0;
}

enum node_id blame_node(const struct profile *profile, enum node_id stack)
{
    enum node_id outside_runtime = 0;
    enum node_id innermost = 0;
    /* A deep recursion in stripped code would otherwise be walked from each of its levels. */
    size_t frames_left = 1024;
    for (enum node_id node = stack; node && frames_left--; node = profile->nodes[node].parent) {
        const struct frame *frame = profile->nodes[node].frame;
        if (profile->nodes[node].kind != NODE_CODE)
            continue;
        innermost = innermost ? innermost : node;
        bool is_users = !frame->is_system && frame->function->is_named;
        if ((!is_users && outside_runtime) || function_has_wrapper_name(frame->function))
            continue;
        if (is_users)
            return node;
        if (!name_matches(frame->function->module->name, runtimes) &&
            !function_is_stub(frame->function))
            outside_runtime = node;
    }
    return outside_runtime ? outside_runtime : innermost;
}

const struct frame *blame_frame(const struct profile *profile, enum node_id stack)
{
    enum node_id node = blame_node(profile, stack);
    return node ? profile->nodes[node].frame : NULL;
}

const struct frame *location_user_frame(const struct location *location)
{
    for (size_t i = 0; i < location->frame_count; i++)
        if (!location->frames[i].is_system)
            return &location->frames[i];
    return NULL;
}

/* By file, so that a template's instances share lines. Code without lines is keyed by function. */
static uint64_t key_of(const struct frame *frame)
{
    return frame->file && frame->line ? (uintptr_t)frame->file : (uintptr_t)frame->function;
}

bool frame_same_line(const struct frame *a, const struct frame *b)
{
    return a == b || (a && b && key_of(a) == key_of(b) && a->line == b->line);
}

size_t line_numbers_find(const struct line_numbers *numbers, const struct frame *frame)
{
    return (size_t)id_map_find(&numbers->ids, key_of(frame), frame->line) - 1;
}

size_t line_numbers_add(struct line_numbers *numbers, const struct frame *frame)
{
    size_t id = id_map_intern(&numbers->ids, key_of(frame), frame->line);
    numbers->count = numbers->ids.count;
    return id - 1;
}
