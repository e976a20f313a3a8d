#include "analyzer/base/name_ids.h"

#include "analyzer/base/hash.h"

struct name_entry {
    UT_hash_handle hh;
    uint32_t id;
    char name[];
};

uint32_t name_id(struct name_ids *ids, const char *name)
{
    size_t length = strlen(name);
    struct name_entry *entry;
    HASH_FIND(hh, ids->table, name, length, entry);
    if (!entry) {
        entry = xmalloc(sizeof(*entry) + length + 1);
        memcpy(entry->name, name, length + 1);
        entry->id = HASH_COUNT(ids->table) + 1;
        HASH_ADD_KEYPTR(hh, ids->table, entry->name, length, entry);
    }
    return entry->id;
}

void name_ids_deinit(struct name_ids *ids)
{
    HASH_DESTROY(ids->table, free);
}
