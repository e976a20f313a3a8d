/* A sorted array, cut into subarrays so that an insertion moves little. */
#include "analyzer/base/range_map.h"

#include <string.h>

#include "analyzer/base/alloc.h"

enum {
    SUBARRAY_SIZE = 256
};

struct range_subarray {
    uint64_t first_start;
    struct range *ranges;
    size_t count;
};

/* The last subarray that starts at or below the address, or else the first. There must be one. */
static struct range_subarray *find_subarray(const struct range_map *map, uint64_t address)
{
    struct range_subarray *subarray = map->subarrays;
    for (size_t count = map->count; count > 1; count -= count / 2)
        subarray += subarray[count / 2].first_start <= address ? count / 2 : 0;
    return subarray;
}

/* How many of a subarray's ranges start at or below the address. */
static size_t count_below(const struct range_subarray *subarray, uint64_t address)
{
    size_t low = 0;
    for (size_t count = subarray->count; count > 1; count -= count / 2)
        low += subarray->ranges[low + count / 2].start <= address ? count / 2 : 0;
    return low + (subarray->count && subarray->ranges[low].start <= address);
}

static struct range_subarray *insert_subarray(struct range_map *map, size_t at)
{
    ARRAY_PUSH(map->subarrays, map->count, map->capacity);
    struct range_subarray *subarray = &map->subarrays[at];
    memmove(subarray + 1, subarray, (map->count - 1 - at) * sizeof(*subarray));
    *subarray = (struct range_subarray){.ranges = xmalloc(SUBARRAY_SIZE * sizeof(struct range))};
    return subarray;
}

static void split_subarray(struct range_map *map, size_t at)
{
    struct range_subarray *upper = insert_subarray(map, at + 1), *lower = upper - 1;
    lower->count = upper->count = SUBARRAY_SIZE / 2;
    memcpy(upper->ranges, lower->ranges + lower->count, upper->count * sizeof(struct range));
    upper->first_start = upper->ranges[0].start;
}

void range_map_deinit(struct range_map *map)
{
    for (size_t i = 0; i < map->count; i++)
        free(map->subarrays[i].ranges);
    free(map->subarrays);
    *map = (struct range_map){0};
}

void range_map_put(struct range_map *map, struct range range)
{
    struct range_subarray *subarray =
        map->count ? find_subarray(map, range.start) : insert_subarray(map, 0);
    size_t at = count_below(subarray, range.start);
    if (at && subarray->ranges[at - 1].start == range.start) {
        subarray->ranges[at - 1] = range;
        return;
    }
    memmove(subarray->ranges + at + 1, subarray->ranges + at,
            (subarray->count++ - at) * sizeof(range));
    subarray->ranges[at] = range;
    subarray->first_start = subarray->ranges[0].start;
    if (subarray->count == SUBARRAY_SIZE)
        split_subarray(map, subarray - map->subarrays);
}

void range_map_remove(struct range_map *map, uint64_t start)
{
    if (!map->count)
        return;
    struct range_subarray *subarray = find_subarray(map, start);
    size_t after = count_below(subarray, start);
    if (!after || subarray->ranges[after - 1].start != start)
        return;
    memmove(subarray->ranges + after - 1, subarray->ranges + after,
            (subarray->count-- - after) * sizeof(struct range));
    if (subarray->count) {
        subarray->first_start = subarray->ranges[0].start;
        return;
    }
    free(subarray->ranges);
    memmove(subarray, subarray + 1, (map->subarrays + --map->count - subarray) * sizeof(*subarray));
}

const struct range *range_map_below(const struct range_map *map, uint64_t address)
{
    if (!map->count)
        return NULL;
    const struct range_subarray *subarray = find_subarray(map, address);
    size_t count = count_below(subarray, address);
    return count ? &subarray->ranges[count - 1] : NULL;
}

const struct range *range_map_above(const struct range_map *map, uint64_t address)
{
    if (!map->count)
        return NULL;
    const struct range_subarray *subarray = find_subarray(map, address);
    size_t count = count_below(subarray, address);
    if (count < subarray->count)
        return &subarray->ranges[count];
    return subarray + 1 < map->subarrays + map->count ? subarray[1].ranges : NULL;
}

const struct range *range_map_holding(const struct range_map *map, uint64_t address)
{
    const struct range *range = range_map_below(map, address);
    return range && address < range->end ? range : NULL;
}

const struct range *range_map_overlapping(const struct range_map *map, uint64_t start, uint64_t end)
{
    const struct range *range = range_map_holding(map, start);
    if (!range)
        range = range_map_above(map, start);
    return range && range->start < end && start < end ? range : NULL;
}
