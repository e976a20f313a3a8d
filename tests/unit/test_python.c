/* CPython's line tables, and names from source text. Real tables are in test_python.py. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "analyzer/base/alloc.h"
#include "analyzer/symbols/python_lines.h"
#include "analyzer/symbols/python_source.h"

static const char source[] = "class Table(\n"
                             "Base):\n"
                             "    '''A text\n"
                             "def decoy(): it's\n"
                             "'''\n"
                             "# a comment (\n"
                             "    @decorator\n"
                             "    async def load(self):\r\n"
                             "        def inner(): pass\n"
                             "        return ['\\'',\n"
                             "            lambda: 1]\n"
                             "def free(): pass";

static void assert_name(const char *name, uint32_t line, const char *expected)
{
    AUTO_FREE char *found = python_qualified_name(cursor_over(source, strlen(source)), name, line);
    assert_string_equal(found ? found : "none", expected);
}

static void names_are_qualified_from_the_source(void **state)
{
    (void)state;
    assert_name("Table", 1, "Table");
    assert_name("load", 7, "Table.load");
    assert_name("inner", 9, "Table.load.<locals>.inner");
    assert_name("<lambda>", 11, "Table.load.<locals>.<lambda>");
    assert_name("free", 12, "free");
    assert_name("renamed", 7, "none");
    assert_name("free", 99, "none");
}

static void installed_files_are_system_code(void **state)
{
    (void)state;
    assert_true(python_file_is_system("/opt/env/lib/python3.13/json/decoder.py", false));
    assert_true(python_file_is_system("/home/a/venv/site-packages/b.py", false));
    assert_true(python_file_is_system("<frozen posixpath>", true));
    assert_true(python_file_is_system("<string>", false));
    assert_false(python_file_is_system("<string>", true));
    assert_false(python_file_is_system("/home/a/library/src/python3.notes/b.py", false));
}

/* The sanitizers check the reads. */
static void random_bytes_are_safe(void **state)
{
    (void)state;
    static const char alphabet[] = "\"'\\#\r\n\n  ()\0d";
    unsigned seed = 1;
    for (int round = 0; round < 5000; round++) {
        size_t size = 1 + rand_r(&seed) % 40;
        AUTO_FREE uint8_t *bytes = xmalloc(size);
        for (size_t i = 0; i < size; i++)
            bytes[i] = round % 2 ? rand_r(&seed) : alphabet[rand_r(&seed) % sizeof(alphabet)];
        struct cursor text = cursor_over(bytes, size);
        assert_null(python_qualified_name(text, "absent", 3));
        python_line_at(DUMP_LINES_PYTHON_3_9, text, 1, round % 50);
        assert_int_equal(python_line_at(DUMP_LINES_PYTHON_3_10, text, 1, 1 << 20), 0);
        assert_int_equal(python_line_at(DUMP_LINES_PYTHON_3_11, text, 1, 1 << 20), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_qualified_from_the_source),
        cmocka_unit_test(installed_files_are_system_code),
        cmocka_unit_test(random_bytes_are_safe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
