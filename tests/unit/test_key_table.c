/* The library's lock-free table, as it grows under several threads. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>

#include "preload/sys/key_table.h"
#include "preload/sys/memory.h"

enum {
    THREADS = 4,
    KEYS = 20000,
};

static struct key_table table;
static _Atomic size_t successes;

static void make_table(uint8_t max_levels, uint8_t value_size)
{
    table = (struct key_table){.first_bits = 4,
                               .growth_bits = 3,
                               .max_levels = max_levels,
                               .value_size = value_size,
                               .map = memory_map};
}

static uint64_t key_of(size_t index)
{
    return (index + 1) * 4096;
}

static size_t count_entries(void)
{
    size_t count = 0;
    for (struct key_cursor at = {0}; key_table_next(&table, &at);)
        count++;
    return count;
}

static size_t successes_of_threads(void *(*work)(void *))
{
    pthread_t threads[THREADS];
    successes = 0;
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, NULL), 0);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    return successes;
}

static void *add_new_keys(void *unused)
{
    for (size_t i = 0; i < KEYS; i++)
        successes += key_table_add_new(&table, key_of(i));
    return unused;
}

static void *add_keys(void *unused)
{
    for (size_t i = 0; i < KEYS; i++)
        successes += key_table_add(&table, key_of(i), &(uint64_t){~key_of(i)});
    return unused;
}

static void *remove_keys(void *unused)
{
    for (size_t i = 0; i < KEYS; i++)
        for (uint64_t value; key_table_remove(&table, key_of(i), &value);)
            successes += value == ~key_of(i);
    return unused;
}

static void test_one_thread_is_first_with_each_key(void **state)
{
    (void)state;
    make_table(KEY_TABLE_MAX_LEVELS, 0);
    assert_int_equal(successes_of_threads(add_new_keys), KEYS);
    assert_int_equal(count_entries(), KEYS);
}

static void test_each_entry_is_removed_once_with_its_value(void **state)
{
    (void)state;
    make_table(KEY_TABLE_MAX_LEVELS, sizeof(uint64_t));
    assert_int_equal(successes_of_threads(add_keys), THREADS * KEYS);
    assert_int_equal(count_entries(), THREADS * KEYS);
    assert_int_equal(successes_of_threads(remove_keys), THREADS * KEYS);
    assert_int_equal(count_entries(), 0);
}

static void test_a_full_table_refuses_and_reuses_its_slots(void **state)
{
    (void)state;
    make_table(2, sizeof(uint64_t));
    for (int round = 0; round < 2; round++) {
        assert_int_equal(successes_of_threads(add_keys), 16 + 128);
        assert_int_equal(successes_of_threads(remove_keys), 16 + 128);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_one_thread_is_first_with_each_key),
        cmocka_unit_test(test_each_entry_is_removed_once_with_its_value),
        cmocka_unit_test(test_a_full_table_refuses_and_reuses_its_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
