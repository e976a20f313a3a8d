#include "analyzer/analyses/diagnose/lock_table.h"

#include "analyzer/base/alloc.h"
#include "preload/common/compiler.h"

static uint32_t line_id(struct lock_table *table, const struct frame *frame)
{
    return frame ? 1 + (uint32_t)line_numbers_add(&table->lines, frame) : 0;
}

struct lock *lock_table_lock(struct lock_table *table, struct lock name)
{
    uint32_t id =
        name.variable
            ? id_map_intern(&table->names, (uintptr_t)name.variable, (uint32_t)name.offset)
            : id_map_intern(&table->names, name.naming, line_id(table, name.site));
    if (id > table->count)
        *ARRAY_PUSH(table->items, table->count, table->capacity) = name;
    return &table->items[id - 1];
}

struct lock_pair *lock_table_pair(struct lock_table *table, struct lock *lock,
                                  const struct frame *waiter, const struct frame *holder)
{
    uint64_t key = (uint64_t)line_id(table, waiter) << 32 | line_id(table, holder);
    uint32_t index = (uint32_t)(lock - table->items);
    if (!id_map_find(&table->pair_ids, key, index)) {
        *ARRAY_PUSH(lock->pairs, lock->pair_count, lock->pair_capacity) =
            (struct lock_pair){waiter, .holder = holder};
        id_map_put(&table->pair_ids, key, index, (uint32_t)lock->pair_count);
    }
    return &lock->pairs[id_map_find(&table->pair_ids, key, index) - 1];
}

struct lock_holder *lock_table_holder(struct lock_table *table, struct lock *lock,
                                      const struct frame *frame)
{
    uint32_t key = line_id(table, frame), index = (uint32_t)(lock - table->items);
    if (!id_map_find(&table->holder_ids, key, index)) {
        *ARRAY_PUSH(lock->holders, lock->holder_count, lock->holder_capacity) =
            (struct lock_holder){.frame = frame};
        id_map_put(&table->holder_ids, key, index, (uint32_t)lock->holder_count);
    }
    return &lock->holders[id_map_find(&table->holder_ids, key, index) - 1];
}

static void sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    if (count)
        qsort(items, count, size, compare);
}

static int compare_locks(const void *left, const void *right)
{
    const struct lock *a = left, *b = right;
    return COMPARE(b->waits.ns.value, a->waits.ns.value);
}

static int compare_pairs(const void *left, const void *right)
{
    const struct lock_pair *a = left, *b = right;
    return COMPARE(b->waits.ns.value, a->waits.ns.value);
}

static int compare_holders(const void *left, const void *right)
{
    const struct lock_holder *a = left, *b = right;
    return COMPARE(b->caused_ns, a->caused_ns);
}

void lock_table_sort(struct lock_table *table)
{
    sort(table->items, table->count, sizeof(*table->items), compare_locks);
    for (size_t i = 0; i < table->count; i++) {
        struct lock *lock = &table->items[i];
        sort(lock->pairs, lock->pair_count, sizeof(*lock->pairs), compare_pairs);
        sort(lock->holders, lock->holder_count, sizeof(*lock->holders), compare_holders);
    }
}

static void lock_deinit(struct lock *lock)
{
    for (size_t i = 0; i < lock->pair_count; i++)
        histogram_deinit(&lock->pairs[i].waits.lengths);
    for (size_t i = 0; i < lock->holder_count; i++)
        histogram_deinit(&lock->holders[i].lengths);
    histogram_deinit(&lock->waits.lengths);
    free(lock->pairs);
    free(lock->holders);
}

void lock_table_deinit(struct lock_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        lock_deinit(&table->items[i]);
    id_map_deinit(&table->names);
    id_map_deinit(&table->pair_ids);
    id_map_deinit(&table->holder_ids);
    id_map_deinit(&table->lines.ids);
    free(table->items);
}

const struct lock_holder *lock_find_holder(const struct lock *lock, const struct frame *frame)
{
    for (size_t i = 0; i < lock->holder_count; i++)
        if (frame_same_line(lock->holders[i].frame, frame))
            return &lock->holders[i];
    return NULL;
}
