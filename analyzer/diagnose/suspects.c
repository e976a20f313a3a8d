#include "analyzer/diagnose/suspects.h"

#include "analyzer/base/alloc.h"

enum {
    MAX_CANDIDATES = 64
};

void suspects_add(struct suspects *suspects, const struct frame *key, const struct suspect *suspect)
{
    size_t index = line_numbers_add(&suspects->numbers, key);
    suspects->groups =
        array_reserve(suspects->groups, sizeof(*suspects->groups), index + 1, &suspects->capacity);
    struct suspect_group *group = &suspects->groups[index];
    *ARRAY_PUSH(group->items, group->count, group->capacity) = *suspect;
    group->ns += suspect->probe->ns;
    group->samples += suspect->probe->samples;
}

void suspects_deinit(struct suspects *suspects)
{
    for (size_t i = 0; i < suspects->numbers.count; i++)
        free(suspects->groups[i].items);
    free(suspects->groups);
    id_map_deinit(&suspects->numbers.ids);
}

const struct suspect *group_typical(const struct suspect_group *group,
                                    bool (*agree)(const struct suspect *, const struct suspect *))
{
    const struct suspect *best = group->items;
    double best_ns = 0;
    for (size_t i = 0; i < group->count; i += 1 + group->count / MAX_CANDIDATES) {
        double ns = 0;
        for (size_t k = 0; k < group->count; k++)
            ns += agree(&group->items[i], &group->items[k]) ? group->items[k].probe->ns : 0;
        if (ns > best_ns) {
            best = &group->items[i];
            best_ns = ns;
        }
    }
    return best;
}

void finding_say_origin(const struct profile *profile, const struct target *target,
                        struct finding *finding)
{
    const struct frame *site = blame_frame(profile, target->site);
    if (site) {
        AUTO_FREE char *place = frame_place(profile, site);
        finding_say(finding, " allocated %s %s", site->line ? "at" : "in", place);
    } else if (target->variable) {
        finding_say(finding, " in the variable %s", target->variable);
    }
    finding_note_site(finding, site);
}
