#include "preload/sources/calls/instrumented.h"

#include "preload/sys/next.h"
#include "preload/thread/window.h"

struct table {
    size_t mask;
    struct dump_calls *_Atomic slots[];
};

static struct table *_Atomic counted;

/* The slot with this address, or else the empty one where it belongs. */
static ALWAYS_INLINE struct dump_calls *_Atomic *slot_of(struct table *table, uintptr_t address)
{
    for (size_t i = address * HASH_MULTIPLIER >> 32;; i++) {
        const struct dump_calls *record = table->slots[i & table->mask];
        if (!record || record->address == address)
            return &table->slots[i & table->mask];
    }
}

static NOINLINE void count_call(struct table *table, uintptr_t address)
{
    if (!process_is_recording() || !window_is_open(NULL))
        return;
    struct dump_calls *record = *slot_of(table, address);
    if (record && record->address == address)
        record->calls++;
}

void __cyg_profile_func_enter(void *function, void *call_site)
{
    struct table *table = counted;
    if (table)
        count_call(table, (uintptr_t)function);
    NEXT(__cyg_profile_func_enter)(function, call_site);
}

bool instrumented_calls_arrive(void)
{
    return next_find_first("__cyg_profile_func_enter") == (void *)__cyg_profile_func_enter;
}

bool instrumented_has_hook(const struct function_symbol *symbol)
{
    uintptr_t end = symbol->address + MIN(symbol->size, symbol->code.end - symbol->address);
    return symbol->hook_slot && !symbol->is_indirect &&
           arch_function_uses_slot((struct address_range){symbol->address, end}, symbol->code,
                                   symbol->hook_slot);
}

bool instrumented_reset(size_t count)
{
    size_t slot_count = 64;
    while (slot_count < 2 * count)
        slot_count *= 2;
    struct table *table = memory_map(sizeof *table + slot_count * sizeof *table->slots);
    if (table)
        table->mask = slot_count - 1;
    counted = table;
    return table;
}

void instrumented_add(struct dump_calls *record)
{
    *slot_of(counted, record->address) = record;
}
