/*
 * Maps a pair of numbers to an id. For the tables that are asked once for each record or stack
 * frame, where uthash's 56-byte handle and its pointer chasing would be most of the cost.
 */
#ifndef PROFINJ_BASE_ID_MAP_H
#define PROFINJ_BASE_ID_MAP_H

#include <stddef.h>
#include <stdint.h>

struct id_slot {
    uint64_t wide;
    uint32_t narrow;
    uint32_t id; /* 0 in an empty slot */
};

/* Starts as all zero. */
struct id_map {
    struct id_slot *slots;
    size_t capacity; /* a power of two */
    size_t count;
};

/* The slot that has this key, or else the empty one where it belongs. */
static inline struct id_slot *id_map_probe(const struct id_map *map, uint64_t wide, uint32_t narrow)
{
    __uint128_t product =
        (__uint128_t)(wide ^ 0x2d358dccaa6c78a5) * (narrow ^ (uint64_t)0x9e3779b97f4a7c15);
    uint64_t hash = ((uint64_t)product ^ (uint64_t)(product >> 64)) * 0xd6e8feb86659fd93;
    for (size_t i = hash >> 32;; i++) {
        struct id_slot *slot = &map->slots[i & (map->capacity - 1)];
        if (slot->id == 0 || (slot->wide == wide && slot->narrow == narrow))
            return slot;
    }
}

/* Returns 0 where the key has no id. */
static inline uint32_t id_map_find(const struct id_map *map, uint64_t wide, uint32_t narrow)
{
    return map->slots ? id_map_probe(map, wide, narrow)->id : 0;
}

/* Sets or replaces the key's id, which must not be 0. */
void id_map_put(struct id_map *map, uint64_t wide, uint32_t narrow, uint32_t id);

/* The key's id. A new key gets the next one: 1, 2, 3... in a map that is filled only this way. */
uint32_t id_map_intern(struct id_map *map, uint64_t wide, uint32_t narrow);

/* Leaves the map empty and usable. */
void id_map_deinit(struct id_map *map);

#endif
