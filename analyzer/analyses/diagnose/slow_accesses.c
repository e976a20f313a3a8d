#include "analyzer/analyses/diagnose/slow_accesses.h"

#include "analyzer/base/alloc.h"

enum {
    MAX_CANDIDATES = 64
};

void slow_accesses_add(struct slow_accesses *set, const struct frame *key,
                       const struct slow_access *slow_access)
{
    size_t index = line_numbers_add(&set->numbers, key);
    set->groups = array_reserve(set->groups, sizeof(*set->groups), index + 1, &set->capacity);
    struct slow_access_group *group = &set->groups[index];
    *ARRAY_PUSH(group->items, group->count, group->capacity) = *slow_access;
    group->ns += slow_access->sample->ns;
    group->samples += slow_access->sample->samples;
}

void slow_accesses_deinit(struct slow_accesses *set)
{
    for (size_t i = 0; i < set->numbers.count; i++)
        free(set->groups[i].items);
    free(set->groups);
    id_map_deinit(&set->numbers.ids);
}

const struct slow_access *group_typical(const struct slow_access_group *group,
                                        bool (*agree)(const struct slow_access *,
                                                      const struct slow_access *))
{
    const struct slow_access *best = group->items;
    double best_ns = 0;
    for (size_t i = 0; i < group->count; i += 1 + group->count / MAX_CANDIDATES) {
        double ns = 0;
        for (size_t k = 0; k < group->count; k++)
            ns += agree(&group->items[i], &group->items[k]) ? group->items[k].sample->ns : 0;
        if (ns > best_ns) {
            best = &group->items[i];
            best_ns = ns;
        }
    }
    return best;
}
