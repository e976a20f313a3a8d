#include "analyzer/views/calls/call.h"

#include <string.h>

#include "analyzer/base/alloc.h"

void call_set_deinit(struct call_set *set)
{
    free(set->items);
    id_map_deinit(&set->sites);
    id_map_deinit(&set->calls);
}

static uint32_t site_number(struct call_set *set, const struct frame *site)
{
    uint32_t number = id_map_find(&set->sites, (uintptr_t)site->file, site->line);
    if (!number) {
        number = set->sites.count + 1;
        id_map_put(&set->sites, (uintptr_t)site->file, site->line, number);
    }
    return number;
}

uint32_t call_set_add(struct call_set *set, const struct function *function,
                      const struct frame *site)
{
    bool has_site = site && site->file && site->line && !set->no_lines;
    uint32_t place = has_site ? site_number(set, site) : 0;
    uint32_t number = id_map_find(&set->calls, function->id, place);
    if (number)
        return number;
    *ARRAY_PUSH(set->items, set->count, set->capacity) =
        (struct call){function, has_site ? site->file : NULL, has_site ? site->line : 0};
    id_map_put(&set->calls, function->id, place, set->count);
    return set->count;
}

int call_compare(const struct call *a, const struct call *b)
{
    int order = strcmp(a->function->name, b->function->name);
    return order ? order : COMPARE(a->line, b->line);
}
