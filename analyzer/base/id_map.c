#include "analyzer/base/id_map.h"

#include "analyzer/base/alloc.h"

static void id_map_grow(struct id_map *map)
{
    struct id_map grown = {.capacity = map->capacity ? map->capacity * 2 : 16, .count = map->count};
    grown.slots = xcalloc(grown.capacity, sizeof(*grown.slots));
    for (size_t i = 0; i < map->capacity; i++) {
        const struct id_slot *slot = &map->slots[i];
        if (slot->id)
            *id_map_probe(&grown, slot->wide, slot->narrow) = *slot;
    }
    free(map->slots);
    *map = grown;
}

void id_map_put(struct id_map *map, uint64_t wide, uint32_t narrow, uint32_t id)
{
    if (map->count * 3 >= map->capacity * 2)
        id_map_grow(map);
    struct id_slot *slot = id_map_probe(map, wide, narrow);
    map->count += slot->id == 0;
    *slot = (struct id_slot){wide, narrow, id};
}

uint32_t id_map_intern(struct id_map *map, uint64_t wide, uint32_t narrow)
{
    uint32_t id = id_map_find(map, wide, narrow);
    if (!id) {
        id = map->count + 1;
        id_map_put(map, wide, narrow, id);
    }
    return id;
}

void id_map_deinit(struct id_map *map)
{
    free(map->slots);
    *map = (struct id_map){0};
}
