/*
 * A table is a few hash tables of growing sizes. A watch goes into the first that has a free slot
 * near its hash, so a program with few of them touches little memory, and nothing ever moves.
 */
#include "preload/sources/residency/watches.h"

enum {
    LEVEL_COUNT = 3,
    NEIGHBOURS = 8,
    SLOT_COUNT = 128 + 2048 + 32768,
    /* In place of an address. */
    SLOT_FREE = 0,
    SLOT_BUSY = 1,
};

static const size_t level_starts[LEVEL_COUNT + 1] = {0, 128, 128 + 2048, SLOT_COUNT};

/* Whoever makes `start` SLOT_BUSY may write the slot. A reader checks `start` again afterwards. */
struct slot {
    _Atomic uintptr_t start;
    _Atomic uintptr_t end;
    _Atomic uint64_t resident;
    uint32_t weight;
    uint16_t site;
    uint8_t kind;
};

struct table {
    _Atomic size_t count;
    _Atomic size_t levels_in_use;
    struct slot slots[SLOT_COUNT];
};

_Atomic uint8_t watch_filter[1 << WATCH_FILTER_BITS];

/* Apart, because the mappings are also searched one by one. */
static struct table *_Atomic blocks, *_Atomic mappings;

static struct table *make_table(struct table *_Atomic *place)
{
    struct table *table = atomic_load(place);
    if (table)
        return table;
    struct table *made = memory_map_wipe_on_fork(sizeof(*made));
    if (!made || atomic_compare_exchange_strong(place, &table, made))
        return made;
    memory_unmap(made, sizeof(*made));
    return table;
}

static size_t slots_in_use(struct table *table)
{
    return table && atomic_load(&table->count) ? level_starts[atomic_load(&table->levels_in_use)]
                                               : 0;
}

/* The slots that an address may be in are numbered from 0, level by level. */
static struct slot *candidate(struct table *table, uintptr_t address, size_t number)
{
    const size_t *level = &level_starts[number / NEIGHBOURS];
    size_t offset = ((watch_hash(address) >> 32) + number) & (level[1] - level[0] - 1);
    return &table->slots[level[0] + offset];
}

static bool claim(struct slot *slot, uintptr_t start)
{
    return atomic_load(&slot->start) == start &&
           atomic_compare_exchange_strong(&slot->start, &start, SLOT_BUSY);
}

static struct watch copy_of(struct slot *slot, uintptr_t start)
{
    return (struct watch){
        .range = {start, atomic_load(&slot->end)},
        .resident = atomic_load(&slot->resident),
        .weight = slot->weight,
        .site = slot->site,
        .kind = slot->kind,
    };
}

bool watch_add(const struct watch *watch)
{
    struct table *table = make_table(watch->kind == WATCH_BLOCK ? &blocks : &mappings);
    for (size_t number = 0; table && number < LEVEL_COUNT * NEIGHBOURS; number++) {
        struct slot *slot = candidate(table, watch->range.start, number);
        if (!claim(slot, SLOT_FREE))
            continue;
        ATOMIC_RAISE(&table->levels_in_use, number / NEIGHBOURS + 1);
        atomic_fetch_add(&table->count, 1);
        if (watch->kind == WATCH_BLOCK)
            atomic_fetch_add(watch_filter_slot(watch->range.start), 1);
        atomic_store(&slot->end, watch->range.end);
        atomic_store(&slot->resident, watch->resident);
        slot->weight = watch->weight;
        slot->site = watch->site;
        slot->kind = watch->kind;
        atomic_store(&slot->start, watch->range.start);
        return true;
    }
    return false;
}

static bool take(struct table *table, struct slot *slot, uintptr_t start, struct watch *watch)
{
    if (start <= SLOT_BUSY || !claim(slot, start))
        return false;
    *watch = copy_of(slot, start);
    atomic_store(&slot->start, SLOT_FREE);
    atomic_fetch_sub(&table->count, 1);
    return true;
}

static bool take_by_start(struct table *table, uintptr_t start, struct watch *watch)
{
    size_t count = table ? atomic_load(&table->levels_in_use) * NEIGHBOURS : 0;
    for (size_t number = 0; number < count; number++)
        if (take(table, candidate(table, start, number), start, watch))
            return true;
    return false;
}

bool watch_take_block(uintptr_t block, struct watch *watch)
{
    if (!take_by_start(atomic_load(&blocks), block, watch))
        return false;
    atomic_fetch_sub(watch_filter_slot(block), 1);
    return true;
}

bool watch_take_mapping(struct address_range overlapping, struct watch *watch)
{
    struct table *table = atomic_load(&mappings);
    if (take_by_start(table, overlapping.start, watch))
        return true;
    for (size_t i = 0, count = slots_in_use(table); i < count; i++) {
        struct slot *slot = &table->slots[i];
        uintptr_t start = atomic_load(&slot->start);
        if (start < overlapping.end && overlapping.start < atomic_load(&slot->end) &&
            atomic_load(&slot->start) == start && take(table, slot, start, watch))
            return true;
    }
    return false;
}

bool watch_has_mappings(void)
{
    return slots_in_use(atomic_load(&mappings));
}

bool watch_has_been_used(void)
{
    struct table *tables[] = {atomic_load(&blocks), atomic_load(&mappings)};
    return (tables[0] && atomic_load(&tables[0]->levels_in_use)) ||
           (tables[1] && atomic_load(&tables[1]->levels_in_use));
}

static void visit_table(struct table *table, void (*visit)(struct watch *, void *), void *argument)
{
    for (size_t i = 0, count = slots_in_use(table); i < count; i++) {
        struct slot *slot = &table->slots[i];
        uintptr_t start = atomic_load(&slot->start);
        if (start <= SLOT_BUSY)
            continue;
        struct watch watch = copy_of(slot, start);
        uint64_t resident = watch.resident;
        if (atomic_load(&slot->start) != start)
            continue;
        visit(&watch, argument);
        atomic_compare_exchange_strong(&slot->resident, &resident, watch.resident);
    }
}

void watch_for_each(void (*visit)(struct watch *watch, void *argument), void *argument)
{
    visit_table(atomic_load(&blocks), visit, argument);
    visit_table(atomic_load(&mappings), visit, argument);
}
