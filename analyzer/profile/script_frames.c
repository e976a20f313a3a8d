/* --frames: which native and script frames of a stack become nodes. */
#include "analyzer/base/alloc.h"
#include "analyzer/base/path.h"
#include "analyzer/profile/loader.h"

/* Python names a trampoline for each function under `record --jit`. */
static bool is_trampoline(const struct function *function)
{
    return function->module->is_generated && starts_with(function->name, "py::");
}

/* Where a program has the interpreter linked in, only names tell the two apart. */
static bool is_interpreter_code(const struct location *location)
{
    static const char *const prefixes[] = {"Py", "_Py", NULL};
    const struct module *module = location->module;
    const struct function *function = location->frames[location->frame_count - 1].function;
    return module->is_interpreter || is_trampoline(function) ||
           (module->is_program && starts_with_any(function->name, prefixes));
}

/*
 * The callers of a stack's first script frame, without the interpreter's. They were kept so far,
 * since a stack with no script frame has nothing else to show. The root stays in any case.
 */
static enum node_id without_interpreter(struct loader *loader, enum node_id stack)
{
    const struct profile *profile = loader->profile;
    AUTO_FREE enum node_id *path = xcalloc(profile->nodes[stack].depth + 1, sizeof(*path));
    enum node_id kept = 0;
    for (size_t i = 0, count = profile_path(profile, stack, path); i < count; i++) {
        struct profile_node node = profile->nodes[path[i]];
        if (!node.frame->is_inlined && (!kept || !is_interpreter_code(node.location)))
            kept = node_for(loader, kept, node.kind, node.location);
    }
    return kept;
}

static enum node_id add_mixed(struct loader *loader, enum node_id parent, enum node_kind kind,
                              const struct location *location)
{
    bool is_below_script = loader->matches[parent].has_script_frame;
    if (is_below_script && is_interpreter_code(location))
        return parent;
    if (!is_below_script && location->module->is_script)
        parent = without_interpreter(loader, parent);
    return node_for(loader, parent, kind, location);
}

/* A stack with no script frame shows as one label, so that the totals stay the same. */
static enum node_id add_script_only(struct loader *loader, enum node_id parent,
                                    const struct location *location)
{
    const struct module *module = location->module;
    const struct location *native = symbols_placeholder(loader->profile->symbols, "[native]");
    if (!module->is_script && (!module->is_generated || is_trampoline(location->frames->function)))
        return parent ? parent : node_for(loader, 0, NODE_LABEL, native);
    bool is_first = loader->profile->nodes[parent].location == native;
    return node_for(loader, is_first ? 0 : parent, NODE_CODE, location);
}

enum node_id node_for_frame(struct loader *loader, enum node_id parent, enum node_kind kind,
                            const struct location *location)
{
    enum frame_choice choice = loader->profile->query.frames;
    if (choice == FRAMES_MIXED)
        return add_mixed(loader, parent, kind, location);
    if (choice == FRAMES_SCRIPT)
        return add_script_only(loader, parent, location);
    return location->module->is_script ? parent : node_for(loader, parent, kind, location);
}
