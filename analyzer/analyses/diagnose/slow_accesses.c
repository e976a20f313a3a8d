#include "analyzer/analyses/diagnose/slow_accesses.h"

#include "analyzer/base/alloc.h"

enum {
    MAX_CANDIDATES = 64
};

void slow_accesses_add(struct slow_accesses *slow_accesses, const struct frame *key,
                       const struct slow_access *slow_access)
{
    size_t index = line_numbers_add(&slow_accesses->numbers, key);
    slow_accesses->groups = array_reserve(slow_accesses->groups, sizeof(*slow_accesses->groups),
                                          index + 1, &slow_accesses->capacity);
    struct slow_access_group *group = &slow_accesses->groups[index];
    *ARRAY_PUSH(group->items, group->count, group->capacity) = *slow_access;
    group->ns += slow_access->register_sample->ns;
    group->samples += slow_access->register_sample->samples;
}

void slow_accesses_deinit(struct slow_accesses *slow_accesses)
{
    for (size_t i = 0; i < slow_accesses->numbers.count; i++)
        free(slow_accesses->groups[i].items);
    free(slow_accesses->groups);
    id_map_deinit(&slow_accesses->numbers.ids);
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
            ns +=
                agree(&group->items[i], &group->items[k]) ? group->items[k].register_sample->ns : 0;
        if (ns > best_ns) {
            best = &group->items[i];
            best_ns = ns;
        }
    }
    return best;
}
