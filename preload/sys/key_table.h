/*
 * A lock-free hash table from 64-bit keys above KEY_BUSY to values of a fixed size, which may be 0.
 * May be used anywhere.
 *
 * It is a series of levels, each larger than the one before and mapped when first needed. An entry
 * goes into its bucket in the first level that has room there, and never moves. So a small table
 * touches little memory, and a table grows without rehashing.
 */
#ifndef PROFINJ_SYS_KEY_TABLE_H
#define PROFINJ_SYS_KEY_TABLE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    KEY_TABLE_MAX_LEVELS = 7,
    /* In place of a key: the slot is unused, or a thread is copying its value in or out. */
    KEY_FREE = 0,
    KEY_BUSY = 1,
};

/* Initialize the first group of fields. levels[0] may also be given zeroed static memory. */
struct key_table {
    uint8_t first_bits;  /* the first level has 2^first_bits slots, at least 16 */
    uint8_t growth_bits; /* each later one has 2^growth_bits times as many as the one before */
    uint8_t max_levels;
    uint8_t value_size;
    void *(*map)(size_t size); /* memory_map() or memory_map_wipe_on_fork() */

    _Atomic unsigned used_levels; /* a forked child resets this if the levels are wiped */
    _Atomic uint64_t *_Atomic levels[KEY_TABLE_MAX_LEVELS]; /* all the keys, then all the values */
};

/* A position in a table, and what was there. Start with all zeros. */
struct key_cursor {
    unsigned level;
    size_t next_index;
    _Atomic uint64_t *slot;
    uint64_t key;
    void *value; /* what was read from it is valid if `*slot` still equals `key` afterwards */
};

/* Adds an entry, even if the key has one already. False if there is no room. */
bool key_table_add(struct key_table *table, uint64_t key, const void *value);

/* For a table without values or removals: true for the one caller that adds the key first. */
bool key_table_add_new(struct key_table *table, uint64_t key);

/* Copies out the value of an entry that has this key. False if there is none. */
bool key_table_find(struct key_table *table, uint64_t key, void *value);

/* Removes an entry and copies out its value. False if there is none, or another thread took it. */
bool key_table_remove(struct key_table *table, uint64_t key, void *value);
bool key_table_remove_at(struct key_table *table, struct key_cursor cursor, void *value);

/* Moves to the next entry that has this key, or returns false. */
bool key_table_next_of(struct key_table *table, uint64_t key, struct key_cursor *cursor);

static inline unsigned key_table_bits(const struct key_table *table, unsigned level)
{
    return table->first_bits + level * table->growth_bits;
}

/* Moves to the next entry, or returns false. Other threads may add and remove meanwhile. */
static inline bool key_table_next(struct key_table *table, struct key_cursor *cursor)
{
    for (; cursor->level < table->used_levels; cursor->level++, cursor->next_index = 0) {
        _Atomic uint64_t *keys = table->levels[cursor->level];
        size_t count = (size_t)1 << key_table_bits(table, cursor->level);
        while (cursor->next_index < count) {
            size_t index = cursor->next_index++;
            cursor->key = keys[index];
            if (cursor->key <= KEY_BUSY)
                continue;
            cursor->slot = &keys[index];
            cursor->value = (char *)(keys + count) + index * table->value_size;
            return true;
        }
    }
    return false;
}

#endif
