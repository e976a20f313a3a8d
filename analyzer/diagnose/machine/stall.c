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

size_t stall_accesses(struct scene *scene, struct scene_ref accesses[STALL_MAX_ACCESSES])
{
    struct scene_ref next = {0, scene->frames[0].operation};
    struct search search = {.count = 0};
    visit_before(&search, scene, next, 1);
    size_t count = 0;
    bool is_explained = false;
    for (size_t i = 0; i < search.count && count < STALL_MAX_ACCESSES; i++) {
        struct scene_ref at = search.visited[i];
        const struct operation *operation = scene_operation(scene, at);
        if (operation->is_slow || (operation->opcode == OP_CALL && !operation->is_expanded) ||
            operation->opcode == OP_SYSTEM_CALL) {
            is_explained = true;
            continue;
        }
        if (may_miss(scene, at))
            accesses[count++] = at;
        visit_before(&search, scene, at, search.distances[i] + 1);
    }
    /* A store that finds no room, or a string instruction, shows at its own address. */
    bool is_listed = false;
    for (size_t i = 0; i < count; i++)
        is_listed |= ref_equals(accesses[i], next);
    if (count < STALL_MAX_ACCESSES && !is_listed && !is_explained && may_miss(scene, next))
        accesses[count++] = next;
    return count;
}
