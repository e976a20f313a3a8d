#include "analyzer/diagnose/machine/routines.h"

#include "analyzer/base/alloc.h"

const struct routine *routines_at(struct routines *routines, const struct module *module,
                                  uint64_t address)
{
    uint32_t id = id_map_find(&routines->by_address, address, module->id);
    if (id)
        return routines->items[id - 1];

    AUTO_FREE struct address_range *ranges = NULL;
    size_t count = symbols_function_ranges(routines->symbols, module, address, &ranges);
    uint64_t start = count ? ranges[0].start : address;
    id = id_map_find(&routines->by_address, start, module->id);
    if (!id) {
        *ARRAY_PUSH(routines->items, routines->count, routines->capacity) =
            routine_create(routines->symbols, module, ranges, count);
        id = routines->count;
        id_map_put(&routines->by_address, start, module->id, id);
    }
    id_map_put(&routines->by_address, address, module->id, id);
    return routines->items[id - 1];
}

void routines_deinit(struct routines *routines)
{
    for (size_t i = 0; i < routines->count; i++)
        if (routines->items[i])
            routine_destroy(routines->items[i]);
    free(routines->items);
    id_map_deinit(&routines->by_address);
}
