#include "analyzer/analyses/diagnose/lock_stacks.h"

#include "analyzer/analyses/diagnose/blame.h"

enum {
    MAX_LOCK_FRAMES = 16
};

static const char *short_name(const struct profile *profile, enum node_id node)
{
    return symbols_short_name(profile->symbols, profile->nodes[node].frame->function);
}

bool futex_wait_is_for_lock(const struct profile *profile, enum node_id stack, uint32_t flags)
{
    static const char *const others[] = {"*[Cc]ond[Vv]ar*",
                                         "*cond_*wait*",
                                         "*condition_variable*",
                                         "*::Parker*::park*",
                                         "*thread::park*",
                                         "*::mpmc::*",
                                         "*::mpsc::*",
                                         "*::Once*",
                                         "*::once::*",
                                         "*[Bb]arrier*",
                                         "*::Await*",
                                         "*__atomic_wait*",
                                         "*_M_futex_wait*",
                                         NULL};
    static const char *const locks[] = {"*[Mm]utex*[Ll]ock*", "*[Rr][Ww][Ll]ock*", "*SpinLock*",
                                        "*_contended*", NULL};
    for (size_t i = 0; stack && i < MAX_LOCK_FRAMES; i++, stack = profile->nodes[stack].parent) {
        const char *name = profile->nodes[stack].frame->function->name;
        if (name_matches(name, others) || name_matches(name, locks))
            return !name_matches(name, others);
    }
    return flags & DUMP_LOCK_FUTEX_VALUE_2;
}

static const struct function *outermost_function(const struct location *location)
{
    return location->frames[location->frame_count - 1].function;
}

/* The function that a direct call at this location enters, or NULL. */
static const struct location *callee_at(struct cfg_cache *cfgs, const struct location *location)
{
    const struct function_cfg *cfg = cfg_cache_at(cfgs, location->module, location->address);
    const struct operation *call = NULL;
    for (uint32_t i = 0; cfg && i < cfg->operation_count; i++) {
        const struct operation *operation = &cfg->operations[i];
        if (operation->address <= location->address &&
            (!call || operation->address > call->address))
            call = operation;
    }
    return call && call->opcode == OP_CALL && call->target
               ? symbols_lookup(cfgs->symbols, location->module, call->target)
               : NULL;
}

/* As with -fno-plt. On aarch64 the pointer is loaded first, by `adrp` and `ldr`. */
static bool jumps_through_pointer(const struct function_cfg *cfg, uint32_t index)
{
    const struct operation *jump = &cfg->operations[index];
    return jump->opcode == OP_STOP && !jump->returns &&
           (jump->memory.is_in_module ||
            (index >= 2 && jump[-2].memory.is_page && jump[-1].memory.size == sizeof(uint64_t)));
}

/* The jump by which a function releases a lock, or else its start. */
static const struct location *tail_call_in(struct cfg_cache *cfgs, const struct location *start)
{
    static const char *const releases[] = {"*nlock*", "*wake*", "*cond_*wait*", NULL};
    const struct function_cfg *cfg = cfg_cache_at(cfgs, start->module, start->address);
    const struct location *found = start;
    for (uint32_t i = 0; cfg && i < cfg->operation_count; i++) {
        const struct operation *jump = &cfg->operations[i];
        /* Such a pointer has no name. */
        if (found == start && jumps_through_pointer(cfg, i))
            found = symbols_lookup(cfgs->symbols, start->module, jump->address);
        if (jump->opcode == OP_CALL || !jump->target || cfg_find(cfg, jump->target) != NO_INDEX)
            continue;
        const struct location *target = symbols_lookup(cfgs->symbols, start->module, jump->target);
        if (name_matches(outermost_function(target)->name, releases))
            found = symbols_lookup(cfgs->symbols, start->module, jump->address);
    }
    return found;
}

enum node_id release_stack(struct loader *loader, struct cfg_cache *cfgs, enum dump_stack stack)
{
    const struct profile *profile = loader_profile(loader);
    enum node_id whole = loader_export_stack(loader, stack), caller = whole;
    const struct location *inner = NULL;
    while (caller && profile->nodes[caller].kind == NODE_CODE) {
        const struct location *location = profile->nodes[caller].location;
        const struct location *callee = callee_at(cfgs, location);
        const struct function *function = callee ? outermost_function(callee) : NULL;
        if (function && function->is_named && !function_is_stub(function) &&
            location_user_frame(callee) && (!inner || function != outermost_function(inner)))
            return loader_node_with_callee(loader, caller, tail_call_in(cfgs, callee));
        if (location_user_frame(location))
            break;
        inner = location;
        while (caller && profile->nodes[caller].location == inner)
            caller = profile->nodes[caller].parent;
    }
    return whole;
}

enum node_id lock_stack_trimmed(const struct profile *profile, enum node_id stack)
{
    enum node_id user = profile->nodes[stack].user_leaf;
    return user && profile->nodes[user].location->module == profile->nodes[stack].location->module
               ? user
               : stack;
}

const struct frame *lock_user_frame(const struct profile *profile, enum node_id stack)
{
    static const char *const wrappers[] = {
        "*[_:]lock",   "*[_:a-z]Lock",     "*[Uu]nlock",       "lock",          "*MutexEnter",
        "*MutexLeave", "*[Ll]ock_release", "*[Ll]ock_acquire", "*::~*[Gg]uard", "*::~*Lock*",
        NULL};
    enum node_id node = blame_node(profile, stack);
    while (node && name_matches(short_name(profile, node), wrappers)) {
        enum node_id caller = blame_node(profile, profile->nodes[node].parent);
        if (!caller || profile->nodes[caller].frame->is_system)
            break;
        node = caller;
    }
    return node ? profile->nodes[node].frame : NULL;
}
