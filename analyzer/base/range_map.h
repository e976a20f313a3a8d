/* Address ranges in the order of their starts, each with a value. No two have the same start. */
#ifndef PROFINJ_BASE_RANGE_MAP_H
#define PROFINJ_BASE_RANGE_MAP_H

#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start;
    uint64_t end;
    size_t value;
};

/* Starts as all zero. */
struct range_map {
    struct range_subarray *subarrays; /* in order, none of them empty */
    size_t count;
    size_t capacity;
};

/* Leaves the map empty and usable. */
void range_map_deinit(struct range_map *map);

/* Replaces a range that has the same start. */
void range_map_put(struct range_map *map, struct range range);
void range_map_remove(struct range_map *map, uint64_t start);

/* These return NULL, or a range that lasts until the map changes. */

/* The last that starts at or below the address. */
const struct range *range_map_below(const struct range_map *map, uint64_t address);

/* The first that starts above the address. */
const struct range *range_map_above(const struct range_map *map, uint64_t address);

/* These two expect that no ranges overlap. */
const struct range *range_map_holding(const struct range_map *map, uint64_t address);
const struct range *range_map_overlapping(const struct range_map *map, uint64_t start,
                                          uint64_t end);

#endif
