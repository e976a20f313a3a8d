#include "preload/sys/range_table.h"

#include "preload/common/compiler.h"

enum {
    ORDER_BITS = 6
};

static const uint8_t span_shifts[RANGE_SPAN_SIZES] = {30, 21};

void range_table_after_fork(struct range_table *table)
{
    table->entries.used_levels = 0;
    table->count = 0;
}

static unsigned order_of(const struct range_table *table, struct address_range range)
{
    uint64_t last_offset = range.end - range.start - 1;
    return MIN(MAX(64 - __builtin_clzll(last_offset | 1), table->min_order), 63);
}

static uint64_t cell_key(uintptr_t address, unsigned order)
{
    return address >> order << ORDER_BITS | order;
}

static _Atomic uint32_t *starts_in_span(struct range_table *table, size_t height, uintptr_t address)
{
    return &table->spans->starts[height][(address >> span_shifts[height]) % RANGE_SPAN_SLOTS];
}

static void count_range(struct range_table *table, const struct address_range *range, int step)
{
    table->count += step;
    table->spans->of_order[order_of(table, *range)] += step;
    for (size_t height = 0; height < RANGE_SPAN_SIZES; height++)
        *starts_in_span(table, height, range->start) += step;
}

/* Counts come first, as another thread may take the entry at once. */
bool range_table_add(struct range_table *table, const void *value)
{
    const struct address_range *range = value;
    unsigned order = order_of(table, *range);
    table->used_orders |= UINT64_C(1) << order;
    count_range(table, range, 1);
    bool is_added = key_table_add(&table->entries, cell_key(range->start, order), value);
    if (!is_added)
        count_range(table, range, -1);
    return is_added;
}

/* Relaxed: in the table this is only a hint, and is checked again on the removed copy. */
static bool matches(const struct address_range *stored, struct address_range range, bool is_exact)
{
    uintptr_t start = __atomic_load_n(&stored->start, __ATOMIC_RELAXED);
    uintptr_t end = __atomic_load_n(&stored->end, __ATOMIC_RELAXED);
    return is_exact ? start == range.start && end == range.end
                    : start < range.end && range.start < end;
}

static bool take_if_it_matches(struct range_table *table, struct key_cursor at,
                               struct address_range range, bool is_exact, void *value)
{
    if (!matches(at.value, range, is_exact) || !key_table_remove_at(&table->entries, at, value))
        return false;
    count_range(table, value, -1);
    /* Another thread may have put a neighbour in the slot since it was checked. */
    if (matches(value, range, is_exact))
        return true;
    range_table_add(table, value);
    return false;
}

static void take_in_cell(struct range_table *table, const struct range_search *search, uint64_t key)
{
    for (struct key_cursor at = {0}; key_table_next_of(&table->entries, key, &at);) {
        if (take_if_it_matches(table, at, search->range, false, search->value))
            search->visit(search->value, search->argument);
    }
}

static void take_of_order(struct range_table *table, const struct range_search *search,
                          unsigned order)
{
    uintptr_t at = SATURATING_SUB(search->range.start, (UINT64_C(1) << order) - 1);
    while (at < search->range.end) {
        size_t height = 0;
        while (height < RANGE_SPAN_SIZES && span_shifts[height] >= order &&
               *starts_in_span(table, height, at))
            height++;
        bool is_empty = height < RANGE_SPAN_SIZES && span_shifts[height] >= order;
        if (!is_empty)
            take_in_cell(table, search, cell_key(at, order));
        at = (at | ((UINT64_C(1) << (is_empty ? span_shifts[height] : order)) - 1)) + 1;
    }
}

void range_table_take(struct range_table *table, struct range_search search)
{
    /* The hooks also see calls that will fail, with any address and length. */
    const uintptr_t address_limit = UINT64_C(1) << 48;
    search.range.end = MIN(search.range.end, address_limit);
    if (search.range.start >= search.range.end)
        return;
    for (uint64_t orders = table->used_orders; orders && table->count; orders &= orders - 1) {
        if (table->spans->of_order[__builtin_ctzll(orders)])
            take_of_order(table, &search, __builtin_ctzll(orders));
    }
}

bool range_table_take_equal(struct range_table *table, struct address_range range, void *value)
{
    uint64_t key = cell_key(range.start, order_of(table, range));
    for (struct key_cursor at = {0}; key_table_next_of(&table->entries, key, &at);) {
        if (take_if_it_matches(table, at, range, true, value))
            return true;
    }
    return false;
}
