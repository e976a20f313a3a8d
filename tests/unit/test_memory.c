/* The containers of the memory models. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "analyzer/analyses/memory/block_table.h"
#include "analyzer/base/histogram.h"
#include "analyzer/base/range_map.h"

enum {
    SLOTS = 3000,
    SLOT_BYTES = 16,
};

/* The value of the first slot in use from `slot` on, going by `step`; 0 if there is none. */
static size_t search(const size_t *values, long slot, long step)
{
    while (slot >= 0 && slot < SLOTS && !values[slot])
        slot += step;
    return slot >= 0 && slot < SLOTS ? values[slot] : 0;
}

static size_t value_of(const struct range *range)
{
    return range ? range->value : 0;
}

static void a_range_map_agrees_with_an_array(void **state)
{
    (void)state;
    static size_t values[SLOTS];
    struct range_map map = {0};
    unsigned seed = 1;
    for (size_t round = 1; round < 120000; round++) {
        long slot = rand_r(&seed) % SLOTS;
        uint64_t start = slot * SLOT_BYTES;
        /* It fills up and empties in turn, so that shelves are split and dropped. */
        values[slot] = round / 30000 % 2 == 0 && rand_r(&seed) % 4 ? round : 0;
        if (values[slot])
            range_map_put(&map, (struct range){start, start + SLOT_BYTES / 2, round});
        else
            range_map_remove(&map, start);

        slot = rand_r(&seed) % SLOTS;
        start = slot * SLOT_BYTES;
        assert_int_equal(value_of(range_map_below(&map, start)), search(values, slot, -1));
        assert_int_equal(value_of(range_map_above(&map, start)), search(values, slot + 1, 1));
        assert_int_equal(value_of(range_map_holding(&map, start + 1)), values[slot]);
        assert_null(range_map_holding(&map, start + SLOT_BYTES / 2));
        assert_null(range_map_overlapping(&map, start + SLOT_BYTES / 2, start + SLOT_BYTES));
    }
    range_map_deinit(&map);
}

enum {
    PLACE_BYTES = 2048
};

/* Frees the block of a place, or makes one there: tiny or not, and aligned or not. */
static void toggle_block(struct block_table *table, struct range *held, uint64_t place,
                         unsigned *seed)
{
    if (held->value) {
        block_table_remove(table, block_table_link(table, held->start));
        block_table_recycle(table, held->value);
        *held = (struct range){0};
        return;
    }
    uint32_t id = block_table_reserve(table);
    struct block block = {.address = place * PLACE_BYTES + rand_r(seed) % 64 * UINT64_C(8),
                          .chance = 1};
    block.size = rand_r(seed) % 1500;
    block_table_insert(table, block_table_link(table, block.address), id, &block);
    *held = (struct range){block.address, block.address + block.size, id};
}

static void a_block_table_finds_the_block_that_holds_an_address(void **state)
{
    (void)state;
    static struct range held[SLOTS];
    struct block_table table;
    block_table_init(&table, true);
    unsigned seed = 1;
    for (size_t round = 0; round < 60000; round++) {
        for (int i = 0; i < 3; i++) {
            uint64_t place = rand_r(&seed) % SLOTS;
            toggle_block(&table, &held[place], place, &seed);
        }
        uint64_t address = rand_r(&seed) % (SLOTS * PLACE_BYTES);
        const struct range *range = &held[address / PLACE_BYTES];
        bool holds = range->start <= address && address < range->end;
        assert_int_equal(block_table_holding(&table, address), holds ? range->value : 0);
    }
    block_table_deinit(&table);
}

static void the_typical_number_is_the_median(void **state)
{
    (void)state;
    struct histogram few = {0}, spread = {0};
    assert_true(isnan(histogram_typical(&few)));
    histogram_add(&few, UINT64_MAX, 1);
    histogram_add(&few, 1001, 3);
    histogram_add(&few, 0, 1);
    assert_float_equal(histogram_typical(&few), 1001, 0);

    for (uint64_t number = 1; number <= 500; number++)
        histogram_add(&spread, number, 10);
    histogram_merge(&few, &spread);
    assert_float_equal(histogram_typical(&few), 250, 250 / 8.0);
    histogram_deinit(&few);
    histogram_deinit(&spread);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_map_agrees_with_an_array),
        cmocka_unit_test(a_block_table_finds_the_block_that_holds_an_address),
        cmocka_unit_test(the_typical_number_is_the_median),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
