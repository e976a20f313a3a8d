#include "preload/sources/residency/watches.h"

#include "preload/sys/key_table.h"

/* Levels grow in small steps, to 32,768 slots, to keep scans short. */
#define WATCH_TABLE                                                                             \
    {                                                                                           \
        .first_bits = 7, .growth_bits = 2, .max_levels = 5, .value_size = sizeof(struct watch), \
        .map = memory_map_wipe_on_fork,                                                         \
    }

enum {
    SPAN_SLOTS = 2048,
    ORDER_BITS = 6,
    MIN_ORDER = 12,
};

/*
 * A block's key is its address. A mapping's key is its order, the logarithm of its size rounded up,
 * and the aligned cell of that size in which it starts. So few mappings share a key, and those that
 * overlap a range are found by trying the cells of each order in turn.
 */
static struct key_table blocks = WATCH_TABLE, mappings = WATCH_TABLE;
static _Atomic size_t block_count, mapping_count;
static _Atomic uint64_t used_orders;

/* How many mappings start in each GB and each 2 MB. A search skips the spans that have none. */
static const uint8_t span_shifts[] = {30, 21};
static _Atomic uint32_t span_starts[COUNT_OF(span_shifts)][SPAN_SLOTS];

_Atomic uint8_t watch_filter[1 << WATCH_FILTER_BITS];

void watches_after_fork(void)
{
    if (!watch_has_been_used())
        return;
    blocks.used_levels = 0;
    mappings.used_levels = 0;
    block_count = 0;
    mapping_count = 0;
}

static uint64_t cell_key(uintptr_t address, unsigned order)
{
    return address >> order << ORDER_BITS | order;
}

static _Atomic uint32_t *starts_in_span(size_t height, uintptr_t address)
{
    return &span_starts[height][(address >> span_shifts[height]) % SPAN_SLOTS];
}

static void count_mapping(uintptr_t start, int step)
{
    mapping_count += step;
    for (size_t height = 0; height < COUNT_OF(span_shifts); height++)
        *starts_in_span(height, start) += step;
}

/* Counts come first, as another thread may take the watch at once. */
static bool add_mapping(const struct watch *watch)
{
    uint64_t last_offset = watch->range.end - watch->range.start - 1;
    unsigned order = MIN(MAX(64 - __builtin_clzll(last_offset | 1), MIN_ORDER), 63);
    used_orders |= UINT64_C(1) << order;
    count_mapping(watch->range.start, 1);
    bool is_added = key_table_add(&mappings, cell_key(watch->range.start, order), watch);
    if (!is_added)
        count_mapping(watch->range.start, -1);
    return is_added;
}

bool watch_add(const struct watch *watch)
{
    if (watch->kind != WATCH_BLOCK)
        return add_mapping(watch);
    block_count++;
    if (!key_table_add(&blocks, watch->range.start, watch)) {
        block_count--;
        return false;
    }
    atomic_fetch_add(watch_filter_slot(watch->range.start), 1);
    return true;
}

bool watch_take_block(uintptr_t block, struct watch *watch)
{
    if (!key_table_remove(&blocks, block, watch))
        return false;
    atomic_fetch_sub(watch_filter_slot(block), 1);
    block_count--;
    return true;
}

struct search {
    struct address_range range;
    watch_visitor *visit;
    void *argument;
};

/* Relaxed: in the table this is only a hint, and is checked again on the removed copy. */
static bool overlaps(const struct watch *watch, struct address_range range)
{
    return __atomic_load_n(&watch->range.start, __ATOMIC_RELAXED) < range.end &&
           range.start < __atomic_load_n(&watch->range.end, __ATOMIC_RELAXED);
}

static void take_in_cell(const struct search *search, uint64_t key)
{
    struct watch watch;
    for (struct key_cursor at = {0}; key_table_next_of(&mappings, key, &at);) {
        if (!overlaps(at.value, search->range) || !key_table_remove_at(&mappings, at, &watch))
            continue;
        count_mapping(watch.range.start, -1);
        /* Another thread may have put a neighbour in the slot since it was checked. */
        if (overlaps(&watch, search->range))
            search->visit(&watch, search->argument);
        else
            add_mapping(&watch);
    }
}

static void take_of_order(const struct search *search, unsigned order)
{
    uintptr_t at = SATURATING_SUB(search->range.start, (UINT64_C(1) << order) - 1);
    while (at < search->range.end) {
        size_t height = 0;
        while (height < COUNT_OF(span_shifts) && span_shifts[height] >= order &&
               *starts_in_span(height, at))
            height++;
        bool is_empty = height < COUNT_OF(span_shifts) && span_shifts[height] >= order;
        if (!is_empty)
            take_in_cell(search, cell_key(at, order));
        at = (at | ((UINT64_C(1) << (is_empty ? span_shifts[height] : order)) - 1)) + 1;
    }
}

void watch_take_mappings(struct address_range range, watch_visitor *visit, void *argument)
{
    /* The hooks also see calls that will fail, with any address and length. */
    const uintptr_t address_limit = UINT64_C(1) << 48;
    const struct search search = {{range.start, MIN(range.end, address_limit)}, visit, argument};
    if (range.start >= search.range.end)
        return;
    for (uint64_t orders = used_orders; orders && mapping_count; orders &= orders - 1)
        take_of_order(&search, __builtin_ctzll(orders));
}

bool watch_has_mappings(void)
{
    return mapping_count;
}

bool watch_has_been_used(void)
{
    return blocks.used_levels || mappings.used_levels;
}

static void visit_table(struct key_table *table, watch_visitor *visit, void *argument)
{
    for (struct key_cursor at = {0}; key_table_next(table, &at);) {
        struct watch *stored = at.value, watch = *stored;
        uint64_t resident = watch.resident;
        /* Acquire: the watch is read before its key is checked again. */
        atomic_thread_fence(memory_order_acquire);
        if (*at.slot != at.key)
            continue;
        visit(&watch, argument);
        __atomic_compare_exchange_n(&stored->resident, &resident, watch.resident, false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    }
}

void watch_for_each(watch_visitor *visit, void *argument)
{
    if (block_count)
        visit_table(&blocks, visit, argument);
    if (mapping_count)
        visit_table(&mappings, visit, argument);
}
