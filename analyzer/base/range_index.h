/* Address ranges, which may overlap, sorted for lookup. Add them all, sort once, then search. */
#ifndef PROFINJ_BASE_RANGE_INDEX_H
#define PROFINJ_BASE_RANGE_INDEX_H

#include <stddef.h>
#include <stdint.h>

struct range_entry {
    uint64_t start;
    uint64_t end;
    uint64_t reach; /* the highest end up to this entry, which tells a search when to stop */
    size_t value;
};

/* Starts as all zero. */
struct range_index {
    struct range_entry *entries;
    size_t count;
    size_t capacity;
};

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t value);
/* By start, then by value. */
void range_index_sort(struct range_index *index);
void range_index_deinit(struct range_index *index);

/* The number of entries that start at or below `address`. */
size_t range_index_rank(const struct range_index *index, uint64_t address);

/*
 * The last entry that holds `address`, or NULL. With `previous`, which is an earlier result, the
 * one before that.
 */
const struct range_entry *range_index_find(const struct range_index *index, uint64_t address,
                                           const struct range_entry *previous);

#endif
