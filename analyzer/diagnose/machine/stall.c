#include "analyzer/diagnose/machine/stall.h"

#include "analyzer/diagnose/machine/motion.h"

enum {
    /* A core retires up to this many instructions together with the one that held it up. */
    MAX_SKID = 8,
    MAX_VISITED = 24,
};

/* A search backwards through the code, nearest first. */
struct search {
    struct scene_ref visited[MAX_VISITED];
    uint8_t distances[MAX_VISITED];
    size_t count;
    struct stall *stalls;
    size_t stall_count;
};

static void visit(struct search *search, struct scene_ref operation, unsigned distance)
{
    for (size_t i = 0; i < search->count; i++)
        if (ref_equals(search->visited[i], operation))
            return;
    if (search->count < MAX_VISITED && distance <= MAX_SKID) {
        search->visited[search->count] = operation;
        search->distances[search->count++] = distance;
    }
}

static void visit_before(struct search *search, const struct scene *scene, struct scene_ref at,
                         unsigned distance)
{
    const struct routine *routine = scene->frames[at.frame].routine;
    const struct basic_block *block = &routine->blocks[scene_operation(scene, at)->block];
    if (at.index > block->first) {
        visit(search, ref_beside(at, at.index - 1), distance);
        return;
    }
    for (size_t i = 0; i < block->predecessor_count; i++) {
        uint32_t before = routine->predecessors[block->first_predecessor + i];
        /* A loop's head is reached from its end far more often than from outside. */
        if (!block->is_head || routine_loop_holds(routine, block->loop, before))
            visit(search, ref_beside(at, block_last(&routine->blocks[before])), distance);
    }
    uint32_t caller = at.frame + 1;
    if (block->is_entry && !block->predecessor_count && caller < scene->frame_count)
        visit_before(search, scene, (struct scene_ref){caller, scene->frames[caller].operation},
                     distance + 1);
}

/* Locals, globals and whatever a loop reads in every iteration are in the cache. */
static bool may_miss(struct scene *scene, struct scene_ref at)
{
    const struct operation *operation = scene_operation(scene, at);
    const struct memory_operand *memory = &operation->memory;
    if (!operation->access || memory->is_in_module ||
        (memory->base == HOLDER_STACK && memory->index == HOLDER_NONE))
        return false;
    struct level level;
    return !level_first(scene, at, &level) ||
           !motion_is_still(motion_of(scene, level, scene_access(scene, at)));
}

static bool is_opaque(const struct operation *operation)
{
    return (operation->opcode == OP_CALL && !operation->is_expanded) ||
           operation->opcode == OP_SYSTEM_CALL;
}

static void add_stall(struct search *search, struct scene *scene, struct stall stall)
{
    for (size_t i = 0; i < search->stall_count; i++)
        if (ref_equals(search->stalls[i].access, stall.access))
            return;
    if (search->stall_count < STALL_MAX_ACCESSES && may_miss(scene, stall.access))
        search->stalls[search->stall_count++] = stall;
}

/* Goes on from `visited[first]` up to calls and slow operations. Returns whether it met one. */
static bool search_back(struct search *search, struct scene *scene, size_t first, bool is_doubtful)
{
    bool is_explained = false;
    for (size_t i = first; i < search->count; i++) {
        struct scene_ref at = search->visited[i];
        const struct operation *operation = scene_operation(scene, at);
        if (operation->is_slow || is_opaque(operation)) {
            is_explained = true;
            continue;
        }
        add_stall(search, scene, (struct stall){at, is_doubtful});
        visit_before(search, scene, at, search->distances[i] + 1);
    }
    return is_explained;
}

size_t stall_accesses(struct scene *scene, struct stall stalls[STALL_MAX_ACCESSES])
{
    struct scene_ref next = {0, scene->frames[0].operation};
    struct search search = {.stalls = stalls};
    visit_before(&search, scene, next, 1);
    /* A store that finds no room, or a string instruction, shows at its own address. */
    if (!search_back(&search, scene, 0, false))
        add_stall(&search, scene, (struct stall){next, false});

    size_t searched = search.count;
    for (size_t i = 0; i < searched; i++) {
        if (scene_operation(scene, search.visited[i])->is_slow) {
            add_stall(&search, scene, (struct stall){search.visited[i], true});
            visit_before(&search, scene, search.visited[i], 1);
        }
    }
    search_back(&search, scene, searched, true);
    return search.stall_count;
}
