#include "preload/dump/script_code.h"

#include "preload/dump/keep.h"
#include "preload/dump/ring.h"
#include "preload/sys/clock.h"
#include "preload/sys/key_table.h"
#include "preload/sys/memory.h"

enum {
    RENEWAL_INTERVAL = 1 << 27 /* timestamp units: about a second */
};

struct description {
    uint64_t timestamp; /* 0 unless it is in the ring of PROFINJ_KEEP, where it will expire */
    uint32_t id;
};

static struct key_table ids = {
    .first_bits = 10,
    .growth_bits = 3,
    .max_levels = 5,
    .value_size = sizeof(struct description),
    .map = memory_map,
};

static _Atomic uint64_t last_id;
static _Atomic uint64_t last_forgotten_id;

static struct description find(uintptr_t key)
{
    struct description found;
    if (!key_table_find(&ids, key, &found))
        return (struct description){0};
    if (found.id > last_forgotten_id)
        return found;
    script_code_forget(key);
    return (struct description){0};
}

/* A reader may take only the last seconds of the ring, and must find a description there. */
static bool needs_renewal(uint64_t timestamp)
{
    uint64_t now = clock_timestamp(false), horizon = ring_header()->horizon;
    uint64_t span = SATURATING_SUB(now, horizon);
    return SATURATING_SUB(now, timestamp) > MIN(span / 2, RENEWAL_INTERVAL);
}

uint32_t script_code_find(uintptr_t key)
{
    struct description found = find(key);
    return found.timestamp && needs_renewal(found.timestamp) ? 0 : found.id;
}

uint32_t script_code_id_for(uintptr_t key)
{
    uint32_t id = find(key).id;
    return id ? id : script_code_new_id();
}

uint32_t script_code_new_id(void)
{
    uint64_t id = ++last_id;
    return id <= UINT32_MAX ? id : 0;
}

void script_code_remember(uintptr_t key, uint32_t id)
{
    struct description description = {.id = id};
    if (keep_has_overflowed()) {
        description.timestamp = clock_timestamp(false) | 1;
        script_code_forget(key);
    }
    key_table_add(&ids, key, &description);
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
