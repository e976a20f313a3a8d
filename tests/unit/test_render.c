/* Text that stays text, numbers as people read them, and tables that fit. */
#include <math.h>
#include <pty.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "analyzer/base/alloc.h"
#include "analyzer/base/text.h"
#include "analyzer/views/render/progress.h"
#include "analyzer/views/render/table.h"

#include <cmocka.h>

enum {
    CASES = 5000,
    MAX_PIECES = 12,
};

/* Pieces of characters and of escape codes, which join into both valid and broken text. */
static char *random_text(unsigned *seed)
{
    static const char *const pieces[] = {
        "a",    " ",    "\"",   "\\",   "'",    ",",    "=",    "\n", "\t", "\033[2J", "\x7f",
        "\xc2", "\x9b", "\xe2", "\x80", "\xae", "\xed", "\xa0", "é",  "漢", "😀",       "</",
    };
    char *text = xcalloc(MAX_PIECES, 8);
    char *end = text;
    for (int count = rand_r(seed) % MAX_PIECES; count > 0; count--)
        end = stpcpy(end, pieces[rand_r(seed) % ARRAY_LENGTH(pieces)]);
    return text;
}

static void assert_escaped(const char *text)
{
    while (*text) {
        uint32_t character;
        size_t length = utf8_decode(text, &character);
        assert_true(length > 0 && !character_is_control(character));
        text += length;
    }
}

static void escaped_text_spells_out_what_it_replaces(void **state)
{
    (void)state;
    AUTO_FREE char *escaped = text_escaped("é\n\033\xff\xc0\xaf\xed\xa0\x80\xc2\x9b");
    assert_string_equal(escaped, "é\\n\\x1b\\xff\\xc0\\xaf\\xed\\xa0\\x80\\u009b");
}

static void any_text_is_made_escaped_and_fits_any_width(void **state)
{
    (void)state;
    unsigned seed = 1;
    for (int i = 0; i < CASES; i++) {
        AUTO_FREE char *text = random_text(&seed);
        AUTO_FREE char *escaped = text_escaped(text);
        size_t width = rand_r(&seed) % 24;
        AUTO_FREE char *fitted = text_fit(escaped, width, i % 3);
        AUTO_FREE char *quoted = text_shell_quoted(text);
        assert_escaped(escaped);
        assert_escaped(fitted);
        assert_escaped(quoted);
        assert_true(text_width(fitted) <= width);
        assert_int_equal(strcmp(fitted, escaped) == 0, text_width(escaped) <= width);
    }
}

static void table_of_any_text_keeps_its_lines_and_width(void **state)
{
    (void)state;
    unsigned seed = 2;
    struct table table = {0};
    table_add_column(&table, "bytes", "Bytes", COLUMN_BYTES);
    table_add_column(&table, "name", "Name", COLUMN_TEXT);
    table_add_column(&table, "path", "Path", COLUMN_PATH);
    for (int i = 0; i < CASES; i++) {
        AUTO_FREE char *text = random_text(&seed);
        table_add_number(&table, rand_r(&seed));
        table_add_text(&table, text);
        table_add_text(&table, text);
    }
    AUTO_FREE char *printed = NULL;
    size_t size;
    FILE *out = open_memstream(&printed, &size);
    setenv("COLUMNS", "40", 1);
    table_print_text(&table, out);
    fclose(out);
    table_deinit(&table);

    size_t lines = 0;
    for (char *line = strtok(printed, "\n"); line; line = strtok(NULL, "\n"), lines++) {
        assert_escaped(line);
        assert_true(text_width(line) <= 40);
    }
    assert_int_equal(lines, CASES + 1);
}

static void assert_printed(const struct table *table, const char *columns, const char *expected)
{
    AUTO_FREE char *printed = NULL;
    size_t size;
    FILE *out = open_memstream(&printed, &size);
    setenv("COLUMNS", columns, 1);
    table_print_text(table, out);
    unsetenv("COLUMNS");
    fclose(out);
    assert_string_equal(printed, expected);
}

static void a_narrow_table_keeps_names_readable_and_notes_whole(void **state)
{
    (void)state;
    struct table table = {.headless = true};
    table_add_column(&table, NULL, "Count", COLUMN_COUNT)->spare = true;
    table_add_column(&table, NULL, "Name", COLUMN_TEXT);
    table_add_column(&table, NULL, "Note", COLUMN_NOTE);
    table_add_number(&table, 1234567);
    table_add_text(&table, "parse_all_records");
    table_add_text(&table, "a note of several words");
    assert_printed(&table, "80", "1,234,567  parse_all_records  a note of several words\n");
    assert_printed(&table, "40",
                   "parse_all_records  a note of several\n                   words\n");
    assert_printed(&table, "17", "parse_all_records\n");
    table_deinit(&table);
}

static void numbers_change_unit_before_they_round_to_four_digits(void **state)
{
    (void)state;
    assert_string_equal(readable_ns(999.4e6).text, "999 ms");
    assert_string_equal(readable_ns(999.6e6).text, "1.00 s");
    assert_string_equal(readable_ns(-35e6).text, "-35.0 ms");
    assert_string_equal(readable_bytes(1536).text, "1.50 KiB");
    assert_string_equal(readable_bytes(-0.2).text, "0 B");
    assert_string_equal(readable_count(-1234567).text, "-1,234,567");
    assert_string_equal(readable_share(NAN).text, "-");
    assert_string_equal(data_number(2010000000).text, "2010000000");
}

/* Works for `ms` with stderr on `fd`, and says how far it is each millisecond. */
static void work_with_progress(int fd, int ms)
{
    int saved = dup(STDERR_FILENO);
    dup2(fd, STDERR_FILENO);
    for (int i = 0; i < ms; i++) {
        progress_update("reading", 1, 4);
        usleep(1000);
    }
    progress_end();
    fputs("end", stderr);
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(fd);
}

static void read_to_end(int fd, char *text, size_t size)
{
    size_t length = 0;
    for (ssize_t part; (part = read(fd, text + length, size - length - 1)) > 0;)
        length += part;
    text[length] = '\0';
    close(fd);
}

static void progress_shows_only_on_a_terminal_and_is_taken_away(void **state)
{
    (void)state;
    char shown[1 << 16];
    int ends[2];
    setenv("TERM", "xterm", 1);
    assert_int_equal(pipe(ends), 0);
    work_with_progress(ends[1], 600);
    read_to_end(ends[0], shown, sizeof(shown));
    assert_string_equal(shown, "end");

    assert_int_equal(openpty(&ends[0], &ends[1], NULL, NULL, NULL), 0);
    work_with_progress(ends[1], 200);
    read_to_end(ends[0], shown, sizeof(shown));
    assert_non_null(strstr(shown, "profinj: reading 25%\r\033[Kend"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(escaped_text_spells_out_what_it_replaces),
        cmocka_unit_test(any_text_is_made_escaped_and_fits_any_width),
        cmocka_unit_test(table_of_any_text_keeps_its_lines_and_width),
        cmocka_unit_test(a_narrow_table_keeps_names_readable_and_notes_whole),
        cmocka_unit_test(numbers_change_unit_before_they_round_to_four_digits),
        cmocka_unit_test(progress_shows_only_on_a_terminal_and_is_taken_away),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
