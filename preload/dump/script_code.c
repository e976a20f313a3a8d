#include "preload/dump/script_code.h"

#include "preload/sys/key_table.h"
#include "preload/sys/memory.h"

static struct key_table ids = {
    .first_bits = 10,
    .growth_bits = 3,
    .max_levels = 5,
    .value_size = sizeof(uint32_t),
    .map = memory_map,
};

static _Atomic uint64_t last_id;
static _Atomic uint64_t last_forgotten_id;

uint32_t script_code_find(uintptr_t key)
{
    uint32_t id;
    if (!key_table_find(&ids, key, &id))
        return 0;
    if (id > last_forgotten_id)
        return id;
    script_code_forget(key);
    return 0;
}

uint32_t script_code_new_id(void)
{
    uint64_t id = ++last_id;
    return id <= UINT32_MAX ? id : 0;
}

void script_code_remember(uintptr_t key, uint32_t id)
{
    key_table_add(&ids, key, &id);
}

void script_code_forget(uintptr_t key)
{
    while (key_table_remove(&ids, key, NULL)) {
    }
}

void script_code_forget_all(void)
{
    if (last_id)
        last_forgotten_id = last_id;
}
