/* A sorted array, cut into shelves so that an insertion moves little. */
#include "analyzer/base/range_map.h"

#include <string.h>

#include "analyzer/base/alloc.h"

enum {
    SHELF_SIZE = 256
};

struct range_shelf {
    uint64_t first_start;
    struct range *ranges;
    size_t count;
};

/* The last shelf that starts at or below the address, or else the first. There must be one. */
static struct range_shelf *find_shelf(const struct range_map *map, uint64_t address)
{
    struct range_shelf *shelf = map->shelves;
    for (size_t count = map->count; count > 1; count -= count / 2)
        shelf += shelf[count / 2].first_start <= address ? count / 2 : 0;
    return shelf;
}

/* How many of a shelf's ranges start at or below the address. */
static size_t count_below(const struct range_shelf *shelf, uint64_t address)
{
    size_t low = 0;
    for (size_t count = shelf->count; count > 1; count -= count / 2)
        low += shelf->ranges[low + count / 2].start <= address ? count / 2 : 0;
    return low + (shelf->count && shelf->ranges[low].start <= address);
}

static struct range_shelf *insert_shelf(struct range_map *map, size_t at)
{
    ARRAY_PUSH(map->shelves, map->count, map->capacity);
    struct range_shelf *shelf = &map->shelves[at];
    memmove(shelf + 1, shelf, (map->count - 1 - at) * sizeof(*shelf));
    *shelf = (struct range_shelf){.ranges = xmalloc(SHELF_SIZE * sizeof(struct range))};
    return shelf;
}

static void split_shelf(struct range_map *map, size_t at)
{
    struct range_shelf *upper = insert_shelf(map, at + 1), *lower = upper - 1;
    lower->count = upper->count = SHELF_SIZE / 2;
    memcpy(upper->ranges, lower->ranges + lower->count, upper->count * sizeof(struct range));
    upper->first_start = upper->ranges[0].start;
}

void range_map_deinit(struct range_map *map)
{
    for (size_t i = 0; i < map->count; i++)
        free(map->shelves[i].ranges);
    free(map->shelves);
    *map = (struct range_map){0};
}

void range_map_put(struct range_map *map, struct range range)
{
    struct range_shelf *shelf = map->count ? find_shelf(map, range.start) : insert_shelf(map, 0);
    size_t at = count_below(shelf, range.start);
    if (at && shelf->ranges[at - 1].start == range.start) {
        shelf->ranges[at - 1] = range;
        return;
    }
    memmove(shelf->ranges + at + 1, shelf->ranges + at, (shelf->count++ - at) * sizeof(range));
    shelf->ranges[at] = range;
    shelf->first_start = shelf->ranges[0].start;
    if (shelf->count == SHELF_SIZE)
        split_shelf(map, shelf - map->shelves);
}

void range_map_remove(struct range_map *map, uint64_t start)
{
    if (!map->count)
        return;
    struct range_shelf *shelf = find_shelf(map, start);
    size_t after = count_below(shelf, start);
    if (!after || shelf->ranges[after - 1].start != start)
        return;
    memmove(shelf->ranges + after - 1, shelf->ranges + after,
            (shelf->count-- - after) * sizeof(struct range));
    if (shelf->count) {
        shelf->first_start = shelf->ranges[0].start;
        return;
    }
    free(shelf->ranges);
    memmove(shelf, shelf + 1, (map->shelves + --map->count - shelf) * sizeof(*shelf));
}

const struct range *range_map_below(const struct range_map *map, uint64_t address)
{
    if (!map->count)
        return NULL;
    const struct range_shelf *shelf = find_shelf(map, address);
    size_t count = count_below(shelf, address);
    return count ? &shelf->ranges[count - 1] : NULL;
}

const struct range *range_map_above(const struct range_map *map, uint64_t address)
{
    if (!map->count)
        return NULL;
    const struct range_shelf *shelf = find_shelf(map, address);
    size_t count = count_below(shelf, address);
    if (count < shelf->count)
        return &shelf->ranges[count];
    return shelf + 1 < map->shelves + map->count ? shelf[1].ranges : NULL;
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
