#include "analyzer/base/range_index.h"

#include "analyzer/base/alloc.h"

void range_index_add(struct range_index *index, uint64_t start, uint64_t end, size_t value)
{
    *ARRAY_PUSH(index->entries, index->count, index->capacity) =
        (struct range_entry){.start = start, .end = end, .value = value};
}

static int compare_entries(const void *left, const void *right)
{
    const struct range_entry *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

void range_index_sort(struct range_index *index)
{
    if (index->count > 1)
        qsort(index->entries, index->count, sizeof(*index->entries), compare_entries);
    uint64_t reach = 0;
    for (size_t i = 0; i < index->count; i++) {
        if (index->entries[i].end > reach)
            reach = index->entries[i].end;
        index->entries[i].reach = reach;
    }
}

void range_index_deinit(struct range_index *index)
{
    free(index->entries);
    *index = (struct range_index){0};
}

size_t range_index_rank(const struct range_index *index, uint64_t address)
{
    size_t low = 0, high = index->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (index->entries[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct range_entry *range_index_find(const struct range_index *index, uint64_t address,
                                           const struct range_entry *previous)
{
    size_t i = previous ? (size_t)(previous - index->entries) : range_index_rank(index, address);
    for (; i > 0 && index->entries[i - 1].reach > address; i--) {
        if (index->entries[i - 1].end > address)
            return &index->entries[i - 1];
    }
    return NULL;
}
