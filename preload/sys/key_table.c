#include "preload/sys/key_table.h"

#include <string.h>

#include "preload/common/compiler.h"
#include "preload/sys/memory.h"

enum {
    BUCKET_SLOTS = 8 /* one cache line of keys */
};

static bool map_level(struct key_table *table, unsigned level)
{
    size_t size = (sizeof(uint64_t) + table->value_size) << key_table_bits(table, level);
    _Atomic uint64_t *none = NULL, *keys = table->levels[level] ? NULL : table->map(size);
    if (keys && !atomic_compare_exchange_strong(&table->levels[level], &none, keys))
        memory_unmap(keys, size);
    if (!table->levels[level])
        return false;
    ATOMIC_RAISE(&table->used_levels, level + 1);
    return true;
}

static _Atomic uint64_t *bucket_of(struct key_table *table, unsigned level, uint64_t key)
{
    size_t index = key * HASH_MULTIPLIER >> (64 - key_table_bits(table, level));
    return table->levels[level] + index / BUCKET_SLOTS * BUCKET_SLOTS;
}

static void *value_of(struct key_table *table, unsigned level, _Atomic uint64_t *slot)
{
    _Atomic uint64_t *keys = table->levels[level];
    return (char *)(keys + ((size_t)1 << key_table_bits(table, level))) +
           (slot - keys) * table->value_size;
}

static bool replace(_Atomic uint64_t *slot, uint64_t old, uint64_t new)
{
    return *slot == old && atomic_compare_exchange_strong(slot, &old, new);
}

static bool insert(struct key_table *table, uint64_t key, const void *value, bool must_be_new)
{
    for (unsigned level = 0; level < table->max_levels && map_level(table, level); level++) {
        _Atomic uint64_t *bucket = bucket_of(table, level, key);
        for (_Atomic uint64_t *slot = bucket; slot < bucket + BUCKET_SLOTS; slot++) {
            if (replace(slot, KEY_FREE, value ? KEY_BUSY : key)) {
                if (value) {
                    /* Release: a reader that sees part of this value must see the old key gone. */
                    atomic_thread_fence(memory_order_release);
                    memcpy(value_of(table, level, slot), value, table->value_size);
                    *slot = key;
                }
                return true;
            }
            if (must_be_new && *slot == key)
                return false;
        }
    }
    return false;
}

bool key_table_add(struct key_table *table, uint64_t key, const void *value)
{
    return insert(table, key, value, false);
}

bool key_table_add_new(struct key_table *table, uint64_t key)
{
    return insert(table, key, NULL, true);
}

bool key_table_find(struct key_table *table, uint64_t key, void *value)
{
    for (unsigned level = 0; key > KEY_BUSY && level < table->used_levels; level++) {
        _Atomic uint64_t *bucket = bucket_of(table, level, key);
        for (_Atomic uint64_t *slot = bucket; slot < bucket + BUCKET_SLOTS; slot++) {
            if (*slot != key)
                continue;
            memcpy(value, value_of(table, level, slot), table->value_size);
            /* Acquire: the value is read before the key is checked again. */
            atomic_thread_fence(memory_order_acquire);
            if (*slot == key)
                return true;
        }
    }
    return false;
}

bool key_table_next_of(struct key_table *table, uint64_t key, struct key_cursor *cursor)
{
    for (; cursor->level < table->used_levels; cursor->level++, cursor->next_index = 0) {
        _Atomic uint64_t *bucket = bucket_of(table, cursor->level, key);
        for (_Atomic uint64_t *slot = bucket + cursor->next_index; slot < bucket + BUCKET_SLOTS;
             slot++) {
            if (*slot != key)
                continue;
            cursor->next_index = slot + 1 - bucket;
            cursor->slot = slot;
            cursor->key = key;
            cursor->value = value_of(table, cursor->level, slot);
            return true;
        }
    }
    return false;
}

bool key_table_remove_at(struct key_table *table, struct key_cursor cursor, void *value)
{
    if (!replace(cursor.slot, cursor.key, value ? KEY_BUSY : KEY_FREE))
        return false;
    if (value) {
        memcpy(value, cursor.value, table->value_size);
        *cursor.slot = KEY_FREE;
    }
    return true;
}

bool key_table_remove(struct key_table *table, uint64_t key, void *value)
{
    for (unsigned level = 0; key > KEY_BUSY && level < table->used_levels; level++) {
        _Atomic uint64_t *bucket = bucket_of(table, level, key);
        for (_Atomic uint64_t *slot = bucket; slot < bucket + BUCKET_SLOTS; slot++) {
            if (*slot != key)
                continue;
            struct key_cursor at = {
                .slot = slot, .key = key, .value = value_of(table, level, slot)};
            if (key_table_remove_at(table, at, value))
                return true;
        }
    }
    return false;
}
