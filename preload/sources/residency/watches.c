#include "preload/sources/residency/watches.h"

#include "preload/sys/range_table.h"

/* Levels grow in small steps, to 32,768 slots, to keep scans short. */
#define WATCH_TABLE                                                                             \
    {                                                                                           \
        .first_bits = 7, .growth_bits = 2, .max_levels = 5, .value_size = sizeof(struct watch), \
        .map = memory_map_wipe_on_fork,                                                         \
    }

static struct key_table blocks = WATCH_TABLE; /* by address */
static _Atomic size_t block_count;
static struct range_spans mapping_spans;
static struct range_table mappings = {WATCH_TABLE, &mapping_spans, .min_order = 12};

_Atomic uint8_t watch_filter[1 << WATCH_FILTER_BITS];

void watches_after_fork(void)
{
    if (!watch_has_been_used())
        return;
    blocks.used_levels = 0;
    block_count = 0;
    range_table_after_fork(&mappings);
}

bool watch_add(const struct watch *watch)
{
    if (watch->kind != WATCH_BLOCK)
        return range_table_add(&mappings, watch);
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

struct visit {
    watch_visitor *function;
    void *argument;
};

static void visit_taken(void *watch, void *argument)
{
    const struct visit *visit = argument;
    visit->function(watch, visit->argument);
}

void watch_take_mappings(struct address_range range, watch_visitor *visit, void *argument)
{
    struct watch watch;
    range_table_take(&mappings, (struct range_search){range, &watch, visit_taken,
                                                      &(struct visit){visit, argument}});
}

bool watch_has_mappings(void)
{
    return mappings.count;
}

bool watch_has_been_used(void)
{
    return blocks.used_levels || mappings.entries.used_levels;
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
    if (mappings.count)
        visit_table(&mappings.entries, visit, argument);
}
