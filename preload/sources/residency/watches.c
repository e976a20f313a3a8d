#include "preload/sources/residency/watches.h"

#include "preload/sys/key_table.h"

/* By start address. Levels grow in small steps, to 32,768 slots, to keep scans short. */
#define WATCH_TABLE                                                                             \
    {                                                                                           \
        .first_bits = 7, .growth_bits = 2, .max_levels = 5, .value_size = sizeof(struct watch), \
        .map = memory_map_wipe_on_fork,                                                         \
    }

/* Two tables, because a search for a mapping may have to scan all of its table. */
static struct key_table blocks = WATCH_TABLE, mappings = WATCH_TABLE;
static _Atomic size_t block_count, mapping_count;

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

bool watch_add(const struct watch *watch)
{
    bool is_block = watch->kind == WATCH_BLOCK;
    _Atomic size_t *count = is_block ? &block_count : &mapping_count;
    ++*count; /* first, as another thread may take the watch at once */
    if (!key_table_add(is_block ? &blocks : &mappings, watch->range.start, watch)) {
        --*count;
        return false;
    }
    if (is_block)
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

bool watch_take_mapping(struct address_range overlapping, struct watch *watch)
{
    if (!watch_has_mappings())
        return false;
    bool is_taken = key_table_remove(&mappings, overlapping.start, watch);
    for (struct key_cursor at = {0}; !is_taken && key_table_next(&mappings, &at);) {
        const struct watch *stored = at.value;
        is_taken = at.key < overlapping.end &&
                   overlapping.start < __atomic_load_n(&stored->range.end, __ATOMIC_ACQUIRE) &&
                   key_table_remove_at(&mappings, at, watch);
    }
    if (is_taken)
        mapping_count--;
    return is_taken;
}

bool watch_has_mappings(void)
{
    return mapping_count;
}

bool watch_has_been_used(void)
{
    return blocks.used_levels || mappings.used_levels;
}

static void visit_table(struct key_table *table, void (*visit)(struct watch *, void *),
                        void *argument)
{
    for (struct key_cursor at = {0}; key_table_next(table, &at);) {
        struct watch *stored = at.value, watch = *stored;
        uint64_t resident = watch.resident;
        atomic_thread_fence(memory_order_acquire);
        if (*at.slot != at.key)
            continue;
        visit(&watch, argument);
        __atomic_compare_exchange_n(&stored->resident, &resident, watch.resident, false,
                                    __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
    }
}

void watch_for_each(void (*visit)(struct watch *watch, void *argument), void *argument)
{
    if (block_count)
        visit_table(&blocks, visit, argument);
    if (mapping_count)
        visit_table(&mappings, visit, argument);
}
