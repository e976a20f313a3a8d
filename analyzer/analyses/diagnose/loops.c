/* Classifies register samples as strided accesses or pointer chases, and groups them by loop. */
#include "analyzer/analyses/diagnose/cpu_owners.h"
#include "analyzer/analyses/diagnose/detectors.h"
#include "analyzer/analyses/diagnose/slow_accesses.h"
#include "analyzer/base/alloc.h"

#define BUSY_CALL_SHARE 0.02

static const struct location *locate(const struct profile *profile, const struct eval_context *eval,
                                     struct eval_ref operation)
{
    /*
     * An operation of length 0 comes from an inlined accessor, and belongs to the call before it.
     */
    const struct operation *found = eval_operation(eval, operation);
    return symbols_lookup(profile->symbols, eval->frames[operation.frame].cfg->module,
                          found->address - (found->length == 0));
}

/* The user's line of an operation, or else the user's line in the sample's stack. */
static const struct frame *user_line(const struct profile *profile, const struct eval_context *eval,
                                     const struct register_sample *sample,
                                     struct eval_ref operation)
{
    const struct frame *frame = location_user_frame(locate(profile, eval, operation));
    return frame && frame->line ? frame : blame_frame(profile, sample->stack);
}

static struct eval_ref back_edge(const struct eval_context *eval, struct loop_level level)
{
    const struct function_cfg *cfg = eval->frames[level.frame].cfg;
    return (struct eval_ref){level.frame, block_last(&cfg->blocks[cfg->loops[level.loop].latch])};
}

/* The access may be inside an accessor, so report the line in the function that has the loop. */
static void locate_strided_access(const struct profile *profile, const struct eval_context *eval,
                                  struct slow_access *slow_access)
{
    struct loop_level level = slow_access->strided.level;
    const struct eval_frame *frame = &eval->frames[level.frame];
    struct eval_ref back = back_edge(eval, level);
    struct eval_ref access = slow_access->target->access;
    if (access.frame != level.frame)
        access = ref_sibling(back, frame->operation);
    slow_access->loop = user_line(profile, eval, slow_access->sample, back);
    slow_access->frame = user_line(profile, eval, slow_access->sample, access);
    const struct location *location = locate(profile, eval, access);
    for (size_t i = 0; i < location->frame_count; i++)
        if (location->frames[i].function == slow_access->loop->function && location->frames[i].line)
            slow_access->frame = &location->frames[i];
}

static bool is_large(const struct slow_access *slow_access)
{
    const struct strided_access *strided = &slow_access->strided;
    const struct target *target = slow_access->target;
    double reach = (double)strided->lines * (double)strided->stride;
    if (strided->delta.row.index)
        return strided->steps && strided->outer_step;
    /* The samples may not show the loop's full length, so half is enough. */
    if (strided->steps && reach < LARGE_DATA / 2.0)
        return false;
    if (target->size && !target->is_inferred)
        return target->size >= LARGE_DATA;
    return reach >= LARGE_DATA;
}

static bool add_if_strided(const struct profile *profile, const struct loop_facts *facts,
                           struct eval_context *eval, const struct register_sample *sample,
                           struct slow_accesses *set)
{
    for (size_t i = 0; i < sample->target_count; i++) {
        struct slow_access slow_access = {.sample = sample, .target = &sample->targets[i]};
        if (!strided_access_find(eval, facts, slow_access.target->access, &slow_access.strided) ||
            !is_large(&slow_access))
            continue;
        /* A new page for each step costs more than a division does. A new cache line may not. */
        if (slow_access.target->is_doubtful && !slow_access.strided.delta.row.index &&
            slow_access.strided.stride < profile_page_size(profile))
            continue;
        if (!eval_address_nearby(eval, slow_access.strided.delta.row, &slow_access.row))
            slow_access.row = 0;
        locate_strided_access(profile, eval, &slow_access);
        slow_accesses_add(set, slow_access.loop, &slow_access);
        return true;
    }
    return false;
}

static bool is_recursive(const struct profile *profile, enum node_id stack,
                         const struct function *function)
{
    size_t count = 0;
    for (enum node_id node = stack; node && count < 2; node = profile->nodes[node].parent)
        count += profile->nodes[node].frame->function == function;
    return count > 1;
}

/*
 * The outermost loop around the access within its function, or NULL. Also NULL in a recursive
 * function, whose loops may have been made by the compiler.
 */
static const struct frame *outermost_loop(const struct profile *profile,
                                          const struct eval_context *eval,
                                          const struct slow_access *slow_access)
{
    const struct function *function = slow_access->frame->function;
    if (is_recursive(profile, slow_access->sample->stack, function))
        return NULL;
    const struct frame *outermost = NULL;
    struct loop_level level;
    for (bool has_level = level_first(eval, slow_access->target->access, &level); has_level;
         has_level = level_next(eval, &level)) {
        const struct frame *line =
            user_line(profile, eval, slow_access->sample, back_edge(eval, level));
        outermost = line->function == function ? line : outermost;
    }
    return outermost;
}

static void add_if_chase(const struct profile *profile, struct eval_context *eval,
                         const struct register_sample *sample, struct slow_accesses *set)
{
    /* The user cannot change the layout of an allocator's free lists. */
    static const char *const allocators[] = {"libc.so*", "lib*malloc*", NULL};
    if (name_matches(eval->frames[0].cfg->module->name, allocators))
        return;
    for (size_t i = 0; i < sample->target_count; i++) {
        struct slow_access slow_access = {.sample = sample, .target = &sample->targets[i]};
        if (slow_access.target->is_doubtful ||
            !pointer_chain_find(eval, slow_access.target->access, &slow_access.chain))
            continue;
        slow_access.frame = user_line(profile, eval, sample, slow_access.target->access);
        slow_access.loop = outermost_loop(profile, eval, &slow_access);
        slow_accesses_add(set, &(struct frame){.function = slow_access.frame->function},
                          &slow_access);
        return;
    }
}

static bool in_same_loop(const struct slow_access *a, const struct slow_access *b)
{
    return frame_same_line(a->loop, b->loop);
}

/*
 * Regroups by outermost loop, since a function may fill a tree in one loop and walk it in another.
 * Accesses outside any loop join the costliest loop's group.
 */
static struct slow_accesses split_by_loop(struct slow_accesses *by_function)
{
    struct slow_accesses by_loop = {0};
    for (size_t i = 0; i < by_function->numbers.count; i++) {
        const struct slow_access_group *group = &by_function->groups[i];
        const struct frame *costliest = group_typical(group, in_same_loop)->loop;
        for (const struct slow_access *it = group->items; it < group->items + group->count; it++) {
            struct frame whole = {.function = it->frame->function};
            slow_accesses_add(&by_loop, !costliest ? &whole : it->loop ? it->loop : costliest, it);
        }
    }
    slow_accesses_deinit(by_function);
    return by_loop;
}

static void report_groups(const struct profile *profile, struct slow_accesses *set, double cpu_ns,
                          void (*report)(const struct profile *, const struct slow_access_group *,
                                         struct findings *),
                          struct findings *findings)
{
    for (size_t i = 0; i < set->numbers.count; i++) {
        struct slow_access_group *group = &set->groups[i];
        group->share = group->ns / cpu_ns;
        if (group->count >= MIN_REGISTER_SAMPLES && group->samples >= MIN_SAMPLES &&
            group->share >= MIN_SHARE)
            report(profile, group, findings);
    }
    slow_accesses_deinit(set);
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
    const struct register_sample *samples = cpu_owners_register_samples(profile, &count);
    struct eval_context eval;
    struct loop_facts facts = {0};
    if (count)
        find_busy_calls(profile, costs->cpu_ns, &facts);
    for (size_t i = 0; i < count; i++) {
        eval_init(&eval, &samples[i].snapshot);
        loop_facts_observe(&facts, &eval);
    }
    struct slow_accesses strides = {0};
    struct slow_accesses chases = {0};
    for (size_t i = 0; i < count; i++) {
        if (!samples[i].samples || !samples[i].target_count ||
            !blame_node(profile, samples[i].stack))
            continue;
        eval_init(&eval, &samples[i].snapshot);
        if (!add_if_strided(profile, &facts, &eval, &samples[i], &strides))
            add_if_chase(profile, &eval, &samples[i], &chases);
    }
    loop_facts_deinit(&facts);
    report_groups(profile, &strides, costs->cpu_ns, report_stride, findings);
    chases = split_by_loop(&chases);
    report_groups(profile, &chases, costs->cpu_ns, report_chase, findings);
}
