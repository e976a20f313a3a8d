/* Perf maps, jitdumps, and the labels in them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyzer/base/alloc.h"
#include "analyzer/symbols/jit_label.h"
#include "analyzer/symbols/jit_table.h"

static const char map[] = "1000 20 first one\n"
                          "0x0000000000002000 0x0000000000000030 int A.b(int)\r\n"
                          "no numbers\n"
                          "3000 10 JS:*last /a b.js:1:2";

/* As 32-bit words: "f" has two lines, is loaded at 0x1000 at time 5, and moves at time 7. */
/* clang-format off */
static const uint32_t dump[] = {
    0x4a695444, 1, 40, 62, 0, 1, 0, 0, 0, 0,
    2, 72, 4, 0,  0x1000, 0, 2, 0,  0x1040, 0, 11, 0, 0x632e61,  0x1048, 0, 12, 0, 0x632e62,
    0, 60, 5, 0,  1, 9, 0x1000, 0, 0x1000, 0, 16, 0, 3, 0, 'f',
    1, 64, 7, 0,  1, 9, 0x2000, 0, 0x1000, 0, 0x2000, 0, 16, 0, 3, 0,
};
/* clang-format on */

static void perf_map_survives_a_bad_line(void **state)
{
    (void)state;
    struct jit_table table = {0};
    size_t damage = perf_map_read(cursor_over((const uint8_t *)map, strlen(map)), &table);
    assert_int_equal(damage, strstr(map, "no numbers") - map);
    assert_int_equal(table.count, 3);
    assert_int_equal(table.versions[1].address, 0x2000);
    assert_int_equal(table.versions[1].size, 0x30);
    assert_string_equal(table.versions[1].label, "int A.b(int)");
    jit_table_deinit(&table);
}

static void moved_code_keeps_its_name_and_lines(void **state)
{
    (void)state;
    struct jit_table table = {0};
    assert_true(jitdump_read(cursor_over((const uint8_t *)dump, sizeof(dump)), &table) == SIZE_MAX);
    assert_int_equal(table.count, 2);
    const struct jit_version *moved = &table.versions[1];
    assert_string_equal(moved->label, "f");
    assert_true(moved->is_moved && !table.versions[0].is_moved);
    assert_int_equal(moved->address, 0x2000);
    assert_int_equal(moved->time_ns, 7);
    assert_int_equal(moved->line_count, 2);
    assert_int_equal(table.lines[moved->first_line + 1].offset, 8);
    assert_string_equal(table.lines[moved->first_line + 1].file, "b.c");
    jit_table_deinit(&table);
}

static void read_damaged(const void *good, size_t good_size,
                         size_t (*parse)(struct cursor, struct jit_table *))
{
    unsigned seed = 6;
    for (int round = 0; round < 20000; round++) {
        size_t size = round % 2 ? good_size : 1 + rand_r(&seed) % good_size;
        AUTO_FREE uint8_t *copy = memcpy(xmalloc(size), good, size);
        for (int left = rand_r(&seed) % 6; left > 0; left--)
            copy[rand_r(&seed) % size] = rand_r(&seed) % 2 ? 0xff : rand_r(&seed);
        struct jit_table table = {0};
        size_t damage = parse(cursor_over(copy, size), &table);
        assert_true(damage < size || damage == SIZE_MAX);
        for (size_t i = 0; i < table.count; i++) {
            assert_true(table.versions[i].first_line + table.versions[i].line_count <=
                        table.line_count);
            struct jit_label label = jit_label_parse(table.versions[i].label);
            assert_true(label.name[0]);
            jit_label_deinit(&label);
        }
        jit_table_deinit(&table);
    }
}

static void damage_stays_in_bounds(void **state)
{
    (void)state;
    read_damaged(map, strlen(map), perf_map_read);
    read_damaged(dump, sizeof(dump), jitdump_read);
}

static void labels_lose_their_tier_and_number(void **state)
{
    (void)state;
    static const struct {
        const char *label, *name, *file;
        uint32_t line;
    } cases[] = {
        {"JS:*get size /my dir/a.js:3:14", "get size", "/my dir/a.js", 3},
        {"LazyCompile:~f file:///a.mjs:7", "f", "/a.mjs", 7},
        {"JS:^ node:fs:1:1", "(anonymous)", "node:fs", 1},
        {"py::Tree.walk:/src/tree.py", "py::Tree.walk", "/src/tree.py", 0},
        {"julia_mul_2!_1234", "mul_2!", "", 0},
        {"int Main.sum(int[])", "int Main.sum(int[])", "", 0},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct jit_label label = jit_label_parse(cases[i].label);
        assert_string_equal(label.name, cases[i].name);
        assert_string_equal(label.file ? label.file : "", cases[i].file);
        assert_int_equal(label.line, cases[i].line);
        jit_label_deinit(&label);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(perf_map_survives_a_bad_line),
        cmocka_unit_test(moved_code_keeps_its_name_and_lines),
        cmocka_unit_test(damage_stays_in_bounds),
        cmocka_unit_test(labels_lose_their_tier_and_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
