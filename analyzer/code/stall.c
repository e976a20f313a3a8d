#include "analyzer/code/stall.h"

#include "analyzer/code/iteration_delta.h"

enum {
    /* A core retires up to this many instructions together with the one that stalled. */
    MAX_SKID = 8,
    MAX_VISITED = 24,
};

/* A search backwards through the code, nearest first. */
struct search {
    struct eval_ref visited[MAX_VISITED];
    uint8_t distances[MAX_VISITED];
    size_t count;
    struct stall *stalls;
    size_t stall_count;
};

static void visit(struct search *search, struct eval_ref operation, unsigned distance)
{
    for (size_t i = 0; i < search->count; i++)
        if (ref_equals(search->visited[i], operation))
            return;
    if (search->count < MAX_VISITED && distance <= MAX_SKID) {
        search->visited[search->count] = operation;
        search->distances[search->count++] = distance;
    }
}

static void visit_before(struct search *search, const struct eval_context *eval, struct eval_ref at,
                         unsigned distance)
{
    const struct function_cfg *cfg = eval->frames[at.frame].cfg;
    const struct basic_block *block = &cfg->blocks[eval_operation(eval, at)->block];
    if (at.index > block->first) {
        visit(search, ref_sibling(at, at.index - 1), distance);
        return;
    }
    for (size_t i = 0; i < block->predecessor_count; i++) {
        uint32_t before = cfg->predecessors[block->first_predecessor + i];
        /* A loop's header is reached by its back edge far more often than from outside. */
        if (!block->is_header || cfg_loop_contains(cfg, block->loop, before))
            visit(search, ref_sibling(at, block_last(&cfg->blocks[before])), distance);
    }
    uint32_t caller = at.frame + 1;
    if (block->is_entry && !block->predecessor_count && caller < eval->frame_count)
        visit_before(search, eval, (struct eval_ref){caller, eval->frames[caller].operation},
                     distance + 1);
}

/* Locals, globals and whatever a loop reads in every iteration are in the cache. */
static bool may_miss(struct eval_context *eval, struct eval_ref at)
{
    const struct operation *operation = eval_operation(eval, at);
    const struct memory_operand *memory = &operation->memory;
    if (!operation->access || memory->is_in_module ||
        (memory->base == eval->arch->stack_pointer && memory->index == STORAGE_NONE))
        return false;
    struct loop_level level;
    return !level_first(eval, at, &level) ||
           !iteration_delta_is_zero(iteration_delta_of(eval, level, eval_access(eval, at)));
}

static bool is_opaque(const struct operation *operation)
{
    return (operation->opcode == OP_CALL && !operation->is_expanded) ||
           operation->opcode == OP_SYSTEM_CALL;
}

static void add_stall(struct search *search, struct eval_context *eval, struct stall stall)
{
    for (size_t i = 0; i < search->stall_count; i++)
        if (ref_equals(search->stalls[i].access, stall.access))
            return;
    if (search->stall_count < STALL_MAX_ACCESSES && may_miss(eval, stall.access))
        search->stalls[search->stall_count++] = stall;
}

/* Searches back from `visited[first]` to calls and slow operations. Returns whether it met one. */
static bool search_back(struct search *search, struct eval_context *eval, size_t first,
                        bool is_doubtful)
{
    bool is_explained = false;
    for (size_t i = first; i < search->count; i++) {
        struct eval_ref at = search->visited[i];
        const struct operation *operation = eval_operation(eval, at);
        if (operation->is_slow || is_opaque(operation)) {
            is_explained = true;
            continue;
        }
        add_stall(search, eval, (struct stall){at, is_doubtful});
        visit_before(search, eval, at, search->distances[i] + 1);
    }
    return is_explained;
}

size_t stall_accesses(struct eval_context *eval, struct stall stalls[STALL_MAX_ACCESSES])
{
    struct eval_ref next = {0, eval->frames[0].operation};
    struct search search = {.stalls = stalls};
    visit_before(&search, eval, next, 1);
    /* A store that finds the store buffer full, or a string instruction, is sampled itself. */
    if (!search_back(&search, eval, 0, false))
        add_stall(&search, eval, (struct stall){next, false});

    size_t searched = search.count;
    for (size_t i = 0; i < searched; i++) {
        if (eval_operation(eval, search.visited[i])->is_slow) {
            add_stall(&search, eval, (struct stall){search.visited[i], true});
            visit_before(&search, eval, search.visited[i], 1);
        }
    }
    search_back(&search, eval, searched, true);
    return search.stall_count;
}
