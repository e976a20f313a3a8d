/* Sorts the probes into `stride` and `pointer-chase` suspects. */
#include "analyzer/base/alloc.h"
#include "analyzer/diagnose/cpu_owners.h"
#include "analyzer/diagnose/detectors.h"
#include "analyzer/diagnose/suspects.h"

#define BUSY_CALL_SHARE 0.02

static const struct location *locate(const struct profile *profile, const struct scene *scene,
                                     struct scene_ref operation)
{
    /* An expanded accessor belongs to the call before it. */
    const struct operation *found = scene_operation(scene, operation);
    return symbols_lookup(profile->symbols, scene->frames[operation.frame].routine->module,
                          found->address - (found->length == 0));
}

/* The user's line that an operation is on, or else that the sample's function was called from. */
static const struct frame *user_line(const struct profile *profile, const struct scene *scene,
                                     const struct probe *probe, struct scene_ref operation)
{
    const struct frame *frame = location_user_frame(locate(profile, scene, operation));
    return frame && frame->line ? frame : blame_frame(profile, probe->stack);
}

static struct scene_ref way_back(const struct scene *scene, struct level level)
{
    const struct routine *routine = scene->frames[level.frame].routine;
    return (struct scene_ref){level.frame,
                              block_last(&routine->blocks[routine->loops[level.loop].latch])};
}

/* The access may be inside an accessor. What must change is the function that has the loop. */
static void place_sweep(const struct profile *profile, const struct scene *scene,
                        struct suspect *suspect)
{
    struct level level = suspect->sweep.level;
    const struct scene_frame *frame = &scene->frames[level.frame];
    struct scene_ref back = way_back(scene, level);
    struct scene_ref access = suspect->target->access;
    if (access.frame != level.frame)
        access = ref_beside(back, frame->operation);
    suspect->loop = user_line(profile, scene, suspect->probe, back);
    suspect->frame = user_line(profile, scene, suspect->probe, access);
    const struct location *location = locate(profile, scene, access);
    for (size_t i = 0; i < location->frame_count; i++)
        if (location->frames[i].function == suspect->loop->function && location->frames[i].line)
            suspect->frame = &location->frames[i];
}

static bool is_large(const struct suspect *suspect)
{
    const struct sweep *sweep = &suspect->sweep;
    const struct target *target = suspect->target;
    double reach = (double)sweep->lines * (double)sweep->stride;
    if (sweep->motion.row.index)
        return sweep->steps && sweep->outer_step;
    /* Samples see a loop's full length only now and then. */
    if (sweep->steps && reach < LARGE_DATA / 2.0)
        return false;
    if (target->size && !target->is_inferred)
        return target->size >= LARGE_DATA;
    return reach >= LARGE_DATA;
}

static bool suspect_stride(const struct profile *profile, const struct loop_facts *facts,
                           struct scene *scene, const struct probe *probe,
                           struct suspects *suspects)
{
    for (size_t i = 0; i < probe->target_count; i++) {
        struct suspect suspect = {.probe = probe, .target = &probe->targets[i]};
        if (!sweep_find(scene, facts, suspect.target->access, &suspect.sweep) ||
            !is_large(&suspect))
            continue;
        /* A new page for each step costs more than a division does. A new cache line may not. */
        if (suspect.target->is_doubtful && !suspect.sweep.motion.row.index &&
            suspect.sweep.stride < DUMP_PAGE)
            continue;
        if (!scene_address_nearby(scene, suspect.sweep.motion.row, &suspect.row))
            suspect.row = 0;
        place_sweep(profile, scene, &suspect);
        suspects_add(suspects, suspect.loop, &suspect);
        return true;
    }
    return false;
}

static bool is_recursive(const struct profile *profile, uint32_t stack,
                         const struct function *function)
{
    size_t count = 0;
    for (uint32_t node = stack; node; node = profile->nodes[node].parent)
        count += profile->nodes[node].frame->function == function;
    return count > 1;
}

/* A compiler turns recursion into loops of its own making, which are no phases. */
static const struct frame *find_phase(const struct profile *profile, const struct scene *scene,
                                      const struct suspect *suspect)
{
    const struct function *function = suspect->frame->function;
    if (is_recursive(profile, suspect->probe->stack, function))
        return NULL;
    const struct frame *outermost = NULL;
    struct level level;
    for (bool has_level = level_first(scene, suspect->target->access, &level); has_level;
         has_level = level_next(scene, &level)) {
        const struct frame *line =
            user_line(profile, scene, suspect->probe, way_back(scene, level));
        outermost = line->function == function ? line : outermost;
    }
    return outermost;
}

static void suspect_chase(const struct profile *profile, struct scene *scene,
                          const struct probe *probe, struct suspects *suspects)
{
    /* An allocator's free lists are not the user's to lay out. */
    static const char *const allocators[] = {"libc.so*", "lib*malloc*", NULL};
    if (name_matches(scene->frames[0].routine->module->name, allocators))
        return;
    for (size_t i = 0; i < probe->target_count; i++) {
        struct suspect suspect = {.probe = probe, .target = &probe->targets[i]};
        if (suspect.target->is_doubtful ||
            !chain_find(scene, suspect.target->access, &suspect.chain))
            continue;
        suspect.frame = user_line(profile, scene, probe, suspect.target->access);
        suspect.loop = find_phase(profile, scene, &suspect);
        suspects_add(suspects, &(struct frame){.function = suspect.frame->function}, &suspect);
        return;
    }
}

static bool in_same_loop(const struct suspect *a, const struct suspect *b)
{
    return frame_same_line(a->loop, b->loop);
}

/* A function may fill a tree in one loop and walk it in another. The rest goes with the costliest.
 */
static struct suspects split_phases(struct suspects *by_function)
{
    struct suspects phases = {0};
    for (size_t i = 0; i < by_function->numbers.count; i++) {
        const struct suspect_group *group = &by_function->groups[i];
        const struct frame *costliest = group_typical(group, in_same_loop)->loop;
        for (const struct suspect *it = group->items; it < group->items + group->count; it++) {
            struct frame whole = {.function = it->frame->function};
            suspects_add(&phases, !costliest ? &whole : it->loop ? it->loop : costliest, it);
        }
    }
    suspects_deinit(by_function);
    return phases;
}

static void report_groups(const struct profile *profile, struct suspects *suspects, double cpu_ns,
                          void (*report)(const struct profile *, const struct suspect_group *,
                                         struct findings *),
                          struct findings *findings)
{
    for (size_t i = 0; i < suspects->numbers.count; i++) {
        struct suspect_group *group = &suspects->groups[i];
        group->share = group->ns / cpu_ns;
        if (group->count >= MIN_PROBES && group->samples >= MIN_SAMPLES &&
            group->share >= MIN_SHARE)
            report(profile, group, findings);
    }
    suspects_deinit(suspects);
}

static void find_busy_calls(const struct profile *profile, double cpu_ns, struct loop_facts *facts)
{
    const struct profile_series *cpu = &profile->series[METRIC_CPU];
    AUTO_FREE double *totals = xcalloc(profile->node_count, sizeof(*totals));
    for (size_t i = 0; i < cpu->count; i++)
        totals[cpu->entries[i].stack] += cpu->entries[i].weight.value;
    for (size_t i = profile->node_count; i-- > 1;) {
        const struct profile_node *node = &profile->nodes[i];
        totals[node->parent] += totals[i];
        if (node->kind == NODE_CODE && totals[i] >= BUSY_CALL_SHARE * cpu_ns)
            loop_facts_add_busy_call(facts, node->location->module, node->location->address);
    }
}

void detect_slow_loops(const struct profile *profile, const struct line_costs *costs,
                       struct findings *findings)
{
    size_t count;
    const struct probe *probes = cpu_owners_probes(profile, &count);
    struct scene scene;
    struct loop_facts facts = {0};
    if (count)
        find_busy_calls(profile, costs->cpu_ns, &facts);
    for (size_t i = 0; i < count; i++) {
        scene_init(&scene, &probes[i].snapshot);
        loop_facts_observe(&facts, &scene);
    }
    struct suspects strides = {0};
    struct suspects chases = {0};
    for (size_t i = 0; i < count; i++) {
        if (!probes[i].samples || !probes[i].target_count || !blame_node(profile, probes[i].stack))
            continue;
        scene_init(&scene, &probes[i].snapshot);
        if (!suspect_stride(profile, &facts, &scene, &probes[i], &strides))
            suspect_chase(profile, &scene, &probes[i], &chases);
    }
    loop_facts_deinit(&facts);
    report_groups(profile, &strides, costs->cpu_ns, report_stride, findings);
    chases = split_phases(&chases);
    report_groups(profile, &chases, costs->cpu_ns, report_chase, findings);
}
