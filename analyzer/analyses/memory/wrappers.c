#include "analyzer/analyses/memory/wrappers.h"

#include "analyzer/base/alloc.h"
#include "analyzer/base/patterns.h"
#include "analyzer/code/cfg_cache.h"
#include "analyzer/code/pass_through.h"

enum {
    /* A larger function does more than pass a block on, so it is not worth decoding. */
    MAX_WRAPPER_BYTES = 768,
    IS_WRAPPER = 1,
    IS_NO_WRAPPER = 2,
};

struct finder {
    const struct profile *profile;
    struct cfg_cache cfgs;
    struct id_map answers; /* by frame */
    bool *marks;
};

bool function_has_wrapper_name(const struct function *function)
{
    static const char *const names[] = {
        "*[mM]alloc",    "*[cC]alloc",   "*[rR]ealloc",   "*[mM]alloc(*", "*[cC]alloc(*",
        "*[rR]ealloc(*", "*malloc_or_*", "operator new*", NULL,
    };
    /* An inlined function has no code of its own to judge by, but C++ names give the parameters. */
    static const char *const signatures[] = {
        "*[aA]lloc<*>",
        "*[aA]llocate<*>",
        "*[aA]lloc(unsigned long)",
        "*[aA]lloc<*>(unsigned long)",
        "*[aA]llocate(unsigned long)",
        "*[aA]llocate<*>(unsigned long)",
        NULL,
    };
    return !function->module->is_script &&
           (name_matches(function->name, names) || name_matches(function->name, signatures));
}

static const struct function_cfg *small_function_at(struct finder *finder,
                                                    const struct location *location)
{
    if (!location->module->arch || location->module->is_script)
        return NULL;
    AUTO_FREE struct address_range *ranges = NULL;
    size_t count = symbols_function_ranges(finder->profile->symbols, location->module,
                                           location->address, &ranges);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += ranges[i].end - ranges[i].start;
    return count && bytes <= MAX_WRAPPER_BYTES
               ? cfg_cache_at(&finder->cfgs, location->module, location->address)
               : NULL;
}

static bool examine(struct finder *finder, const struct profile_node *node)
{
    const struct function_cfg *cfg =
        node->frame->is_inlined ? NULL : small_function_at(finder, node->location);
    uint32_t call = cfg ? cfg_find(cfg, node->location->address) : NO_INDEX;
    if (call == NO_INDEX)
        return function_has_wrapper_name(node->frame->function);
    return cfg_passes_block_on(cfg, call) ||
           (function_has_wrapper_name(node->frame->function) && !cfg_loop_of(cfg, call));
}

static bool is_wrapper(struct finder *finder, const struct profile_node *node)
{
    if (node->kind != NODE_CODE || finder->profile->nodes[node->parent].kind != NODE_CODE)
        return false;
    uint32_t answer = id_map_find(&finder->answers, (uintptr_t)node->frame, 0);
    if (!answer) {
        answer = examine(finder, node) ? IS_WRAPPER : IS_NO_WRAPPER;
        id_map_put(&finder->answers, (uintptr_t)node->frame, 0, answer);
    }
    return answer == IS_WRAPPER;
}

static void mark_from(struct finder *finder, enum node_id node)
{
    const struct profile_node *nodes = finder->profile->nodes;
    for (; !finder->marks[node] && is_wrapper(finder, &nodes[node]); node = nodes[node].parent)
        finder->marks[node] = true;
}

bool *wrappers_mark(const struct profile *profile)
{
    struct finder finder = {profile, .cfgs.symbols = profile->symbols,
                            .marks = xcalloc(profile->node_count, sizeof(bool))};
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const struct profile_series *series = &profile->series[metric];
        for (size_t i = 0; metric_table[metric].is_allocation && i < series->count; i++) {
            mark_from(&finder, profile_code_leaf(profile, series->entries[i].stack));
            mark_from(&finder, profile_user_leaf(profile, series->entries[i].stack));
        }
    }
    /* The stacks of other metrics pass through the same calls. */
    for (size_t i = 1; i < profile->node_count; i++) {
        const struct profile_node *node = &profile->nodes[i];
        finder.marks[i] |= id_map_find(&finder.answers, (uintptr_t)node->frame, 0) == IS_WRAPPER &&
                           is_wrapper(&finder, node);
    }
    cfg_cache_deinit(&finder.cfgs);
    id_map_deinit(&finder.answers);
    return finder.marks;
}
