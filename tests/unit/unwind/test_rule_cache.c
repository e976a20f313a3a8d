/* The cache of rules, while it grows and forgets. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "preload/unwind/rules/rule_cache.h"

enum {
    FIRST_PC = 0x400000,
    STEP = 37,
    /* Enough to make it grow to its full size. */
    RULE_COUNT = 2100,
};

static uint64_t key_of(int number)
{
    return rule_key(FIRST_PC + (uintptr_t)number * STEP, true, RULE_BY_TABLES);
}

static int count_found(int first, int end)
{
    int found = 0;
    for (int number = first; number < end; number++) {
        struct rule rule;
        if (rule_cache_find(key_of(number), RULE_WORDS, &rule)) {
            assert_int_equal(rule.offset, number);
            assert_int_equal(rule.checksum, number);
            found++;
        }
    }
    return found;
}

static void rules_outlast_growth_until_they_are_forgotten(void **state)
{
    (void)state;
    for (int number = 0; number < RULE_COUNT; number++)
        rule_cache_store(key_of(number), &(struct rule){.offset = number, .checksum = number});
    assert_int_equal(rule_cache_mask, RULE_CACHE_SETS - 1);
    /* It grows when half full, where sets of four have lost about 4% to collisions. */
    assert_true(count_found(0, RULE_COUNT) > RULE_COUNT * 9 / 10);

    int half = RULE_COUNT / 2;
    int kept = count_found(half, RULE_COUNT);
    rule_cache_forget(FIRST_PC, FIRST_PC + (uintptr_t)half * STEP - 1);
    assert_int_equal(count_found(0, half), 0);
    assert_int_equal(count_found(half, RULE_COUNT), kept);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_outlast_growth_until_they_are_forgotten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
