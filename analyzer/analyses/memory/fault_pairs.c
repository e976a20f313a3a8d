#include <string.h>

#include "analyzer/analyses/memory/fault_pair_set.h"
#include "analyzer/analyses/memory/owner_finder.h"
#include "analyzer/base/alloc.h"
#include "analyzer/profile/coverage.h"
#include "analyzer/views/render/units.h"

void fault_pair_set_add(struct fault_pair_set *set, uint32_t accessor_key, uint32_t owner_key,
                        const struct fault_pair *pair)
{
    uint32_t id = id_map_find(&set->ids, accessor_key, owner_key);
    if (!id) {
        *ARRAY_PUSH(set->items, set->count, set->capacity) = *pair;
        id_map_put(&set->ids, accessor_key, owner_key, set->count);
        return;
    }
    struct fault_pair *sum = &set->items[id - 1];
    weight_add(&sum->minor, pair->minor);
    weight_add(&sum->major, pair->major);
    sum->inferred += pair->inferred;
    sum->kernel += pair->kernel;
}

void fault_pair_set_deinit(struct fault_pair_set *set)
{
    free(set->items);
    id_map_deinit(&set->ids);
    *set = (struct fault_pair_set){0};
}

static uint32_t intern(struct id_map *ids, const void *pointer, uint32_t number)
{
    if (!id_map_find(ids, (uintptr_t)pointer, number))
        id_map_put(ids, (uintptr_t)pointer, number, ids->count + 1);
    return id_map_find(ids, (uintptr_t)pointer, number);
}

/* The same for all nodes on one line, or in one function. */
static uint32_t node_key(struct id_map *ids, enum row_key by, const struct profile_node *node)
{
    if (by == BY_FUNCTION)
        return intern(ids, node->frame->function, 0);
    return intern(ids, node->frame->file, intern(ids, node->frame->function, node->frame->line));
}

static const char *detail_of(const struct profile_node *leaf)
{
    const char *name = leaf->frame->function->name;
    return leaf->kind == NODE_STATE && strcmp(name, INFERRED_OWNER) != 0 ? name : NULL;
}

static int by_faults(const void *left, const void *right)
{
    const struct fault_pair *a = left, *b = right;
    int order = COMPARE(b->minor.value + b->major.value, a->minor.value + a->major.value);
    if (!order)
        order = COMPARE(a->accessor, b->accessor);
    return order ? order : COMPARE(a->owner, b->owner);
}

struct fault_pair *fault_pairs(const struct profile *profile, enum row_key by, bool user_code,
                               size_t *count)
{
    const struct fault_pair_set *stacks = fault_owners_pairs(profile);
    uint32_t (*leaf_of)(const struct profile *, uint32_t) =
        user_code ? profile_user_leaf : profile_code_leaf;
    struct fault_pair_set lines = {0};
    struct id_map keys = {0};
    for (size_t i = 0; stacks && i < stacks->count; i++) {
        struct fault_pair pair = stacks->items[i];
        pair.detail = detail_of(&profile->nodes[pair.owner]);
        pair.accessor = leaf_of(profile, pair.accessor);
        pair.owner = leaf_of(profile, pair.owner);
        uint32_t owner_key = node_key(&keys, by, &profile->nodes[pair.owner]);
        if (pair.detail)
            owner_key = intern(&keys, pair.detail, owner_key);
        fault_pair_set_add(&lines, node_key(&keys, by, &profile->nodes[pair.accessor]), owner_key,
                           &pair);
    }
    id_map_deinit(&keys);
    id_map_deinit(&lines.ids);
    if (lines.count)
        qsort(lines.items, lines.count, sizeof(*lines.items), by_faults);
    *count = lines.count;
    return lines.items;
}

/* The method's text passes over fewer counted faults than this. */
static const double notable_share = 0.05;

/* Why faults were counted and not sampled. Free it. */
static char *why_counted(int perf_errno)
{
    if (perf_errno)
        return perf_refusal_cause(perf_errno);
    return xstrdup("no thread took enough faults for a perf event to be opened");
}

struct fault_method fault_method(const struct profile *profile)
{
    static const char counting[] =
        "counted at each CPU sample and charged to its stack. Their owners come from the pages "
        "that became resident (mincore), and pairs are inferred from the time.";
    double sampled = 0, counted = 0;
    int perf_errno = 0;
    for (size_t i = 0; i < profile->process_count; i++) {
        const struct profile_process *process = &profile->processes[i];
        sampled += (double)process->event_faults;
        counted += (double)process->counted_faults;
        if (process->is_selected && process->dump->header.perf_errno)
            perf_errno = process->dump->header.perf_errno;
    }
    if (sampled == 0) {
        AUTO_FREE char *why = why_counted(perf_errno);
        return (struct fault_method){
            "counted", xasprintf("Method: getrusage, because %s. Faults were %s", why, counting)};
    }
    const char *sampling =
        "Method: perf events, which give each sampled fault's stack and address.";
    if (counted < notable_share * sampled)
        return (struct fault_method){"perf", xstrdup(sampling)};
    return (struct fault_method){
        perf_errno ? "mixed" : "perf",
        xasprintf(
            "%s They missed %s of the faults, inside system calls or before they were opened. "
            "Those were %s",
            sampling, readable_share(counted / (sampled + counted)).text, counting)};
}
