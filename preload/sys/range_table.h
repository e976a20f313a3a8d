/*
 * A lock-free table of address ranges. Finding those that overlap a range takes no time in
 * proportion to the number of others. May be used anywhere.
 *
 * A range's key is its order, the logarithm of its size rounded up, and the aligned cell of that
 * size in which it starts. So few ranges share a key, and those that overlap a range are found by
 * trying the cells of each order in turn.
 */
#ifndef PROFINJ_SYS_RANGE_TABLE_H
#define PROFINJ_SYS_RANGE_TABLE_H

#include "preload/common/address_range.h"
#include "preload/sys/key_table.h"

enum {
    RANGE_SPAN_SIZES = 2,
    RANGE_SPAN_SLOTS = 2048,
};

/* How many ranges have each order, and start in each GB and each 2 MB. A search skips the zeros. */
struct range_spans {
    _Atomic uint32_t of_order[64];
    _Atomic uint32_t starts[RANGE_SPAN_SIZES][RANGE_SPAN_SLOTS];
};

/* Initialize the first group of fields. Each value begins with its `struct address_range`. */
struct range_table {
    struct key_table entries;
    struct range_spans *spans; /* zeroed; apart, so that it takes no room in the library's file */
    uint8_t min_order;         /* at least 1 */

    _Atomic size_t count;
    _Atomic uint64_t used_orders;
};

/* In a forked child, whose entries the kernel has wiped. */
void range_table_after_fork(struct range_table *table);

/* False if there is no room. */
bool range_table_add(struct range_table *table, const void *value);

/* Gets a value that has been removed. It may add others, outside the range that is searched. */
typedef void range_visitor(void *value, void *argument);

struct range_search {
    struct address_range range;
    void *value; /* room for one */
    range_visitor *visit;
    void *argument;
};

/* Removes and visits each entry that overlaps the range. */
void range_table_take(struct range_table *table, struct range_search search);

/* Removes an entry that has exactly this range, and copies it out. False if there is none. */
bool range_table_take_equal(struct range_table *table, struct address_range range, void *value);

#endif
