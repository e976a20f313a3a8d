/* A sorted array, cut into shelves so that an insertion moves little. */
#include "analyzer/memory/range_index.h"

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
static struct range_shelf *find_shelf(const struct range_index *index, uint64_t address)
{
    struct range_shelf *shelf = index->shelves;
    for (size_t count = index->count; count > 1; count -= count / 2)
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

static struct range_shelf *insert_shelf(struct range_index *index, size_t at)
{
    ARRAY_PUSH(index->shelves, index->count, index->capacity);
    struct range_shelf *shelf = &index->shelves[at];
    memmove(shelf + 1, shelf, (index->count - 1 - at) * sizeof(*shelf));
    *shelf = (struct range_shelf){.ranges = xmalloc(SHELF_SIZE * sizeof(struct range))};
    return shelf;
}

static void split_shelf(struct range_index *index, size_t at)
{
    struct range_shelf *upper = insert_shelf(index, at + 1), *lower = upper - 1;
    lower->count = upper->count = SHELF_SIZE / 2;
    memcpy(upper->ranges, lower->ranges + lower->count, upper->count * sizeof(struct range));
    upper->first_start = upper->ranges[0].start;
}

void range_index_deinit(struct range_index *index)
{
    for (size_t i = 0; i < index->count; i++)
        free(index->shelves[i].ranges);
    free(index->shelves);
    *index = (struct range_index){0};
}

void range_index_put(struct range_index *index, struct range range)
{
    struct range_shelf *shelf =
        index->count ? find_shelf(index, range.start) : insert_shelf(index, 0);
    size_t at = count_below(shelf, range.start);
    if (at && shelf->ranges[at - 1].start == range.start) {
        shelf->ranges[at - 1] = range;
        return;
    }
    memmove(shelf->ranges + at + 1, shelf->ranges + at, (shelf->count++ - at) * sizeof(range));
    shelf->ranges[at] = range;
    shelf->first_start = shelf->ranges[0].start;
    if (shelf->count == SHELF_SIZE)
        split_shelf(index, shelf - index->shelves);
}

void range_index_remove(struct range_index *index, uint64_t start)
{
    if (!index->count)
        return;
    struct range_shelf *shelf = find_shelf(index, start);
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
    memmove(shelf, shelf + 1, (index->shelves + --index->count - shelf) * sizeof(*shelf));
}

const struct range *range_index_below(const struct range_index *index, uint64_t address)
{
    if (!index->count)
        return NULL;
    const struct range_shelf *shelf = find_shelf(index, address);
    size_t count = count_below(shelf, address);
    return count ? &shelf->ranges[count - 1] : NULL;
}

const struct range *range_index_above(const struct range_index *index, uint64_t address)
{
    if (!index->count)
        return NULL;
    const struct range_shelf *shelf = find_shelf(index, address);
    size_t count = count_below(shelf, address);
    if (count < shelf->count)
        return &shelf->ranges[count];
    return shelf + 1 < index->shelves + index->count ? shelf[1].ranges : NULL;
}

const struct range *range_index_holding(const struct range_index *index, uint64_t address)
{
    const struct range *range = range_index_below(index, address);
    return range && address < range->end ? range : NULL;
}

const struct range *range_index_overlapping(const struct range_index *index, uint64_t start,
                                            uint64_t end)
{
    const struct range *range = range_index_holding(index, start);
    if (!range)
        range = range_index_above(index, start);
    return range && range->start < end && start < end ? range : NULL;
}
