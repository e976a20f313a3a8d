#include "analyzer/views/calls/call.h"

#include <string.h>

#include "analyzer/base/alloc.h"

void call_set_deinit(struct call_set *set)
{
    free(set->items);
    id_map_deinit(&set->sites);
    id_map_deinit(&set->calls);
}

uint32_t call_set_add(struct call_set *set, const struct function *function,
                      const struct frame *site)
{
    bool has_site = site && site->file && site->line && !set->no_lines;
    uint32_t place = has_site ? id_map_intern(&set->sites, (uintptr_t)site->file, site->line) : 0;
    uint32_t number = id_map_intern(&set->calls, function->id, place);
    if (number > set->count)
        *ARRAY_PUSH(set->items, set->count, set->capacity) =
            (struct call){function, has_site ? site->file : NULL, has_site ? site->line : 0, false};
    return number;
}

uint32_t call_set_add_frame(struct call_set *set, const struct frame *frame,
                            const struct frame *site)
{
    uint32_t number = call_set_add(set, frame->function, site);
    set->items[number - 1].is_inferred |= frame->is_inferred;
    return number;
}

int call_compare(const struct call *a, const struct call *b)
{
    int order = strcmp(a->function->name, b->function->name);
    return order ? order : COMPARE(a->line, b->line);
}
