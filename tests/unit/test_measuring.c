/* The names of events and functions, the histogram, and the reading of a counter's page. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <math.h>
#include <string.h>

#include "analyzer/analyses/measure/distribution.h"
#include "analyzer/base/alloc.h"
#include "preload/common/event.h"
#include "preload/common/histogram.h"
#include "preload/sources/calls/function_names.h"
#include "preload/sources/counters/counter_page.h"

static struct substring word_of(const char *text)
{
    return substring_trim(text, strlen(text));
}

static void assert_split(bool (*next)(const char **, struct substring *), const char *list,
                         const char *expected)
{
    char joined[256] = "";
    for (struct substring item; next(&list, &item);)
        stpcpy(mempcpy(strchr(joined, '\0'), item.start, item.length), "|");
    assert_string_equal(joined, expected);
}

static void lists_split_outside_brackets(void **state)
{
    (void)state;
    assert_split(function_list_next, " f , g<a, b<c,d>>(int, char),,h",
                 "f|g<a, b<c,d>>(int, char)|h|");
    assert_split(function_list_next, "operator<,A::operator->,operator<<(a,b),operator,,f",
                 "operator<|A::operator->|operator<<(a,b)|operator,|f|");
    assert_split(event_list_next, "cs, cpu/event=1,umask=2/u,", "cs|cpu/event=1,umask=2/u|");
}

static void names_match_symbols(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        const char *symbol;
        enum name_match match;
    } cases[] = {
        {"f", "f", MATCH_WHOLE},
        {"f", "f.constprop.0.isra.0", MATCH_WHOLE},
        {"f", "ff", MATCH_NONE},
        {"main.run", "main.run", MATCH_WHOLE},
        {"main", "main.run", MATCH_NONE},
        {"solve", "__grid_MOD_solve", MATCH_INNER},
        {"solve", "solve_", MATCH_INNER},
        {"_Z1fi", "_Z1fi", MATCH_WHOLE},
        {"f", "_ZL1fi.isra.0", MATCH_WHOLE},
        {"f(long)", "_Z1fi", MATCH_NONE},
        {"A::size()", "_ZNK1A4sizeEv", MATCH_WHOLE},
        {"size", "_ZNK1A4sizeEv", MATCH_INNER},
        {"A", "_ZNK1A4sizeEv", MATCH_NONE},
        {"A::name", "_ZN1A4nameB5cxx11Ev", MATCH_WHOLE},
        {"V::at", "_ZN1VIiE2atEm", MATCH_WHOLE},
        {"V<long>::at", "_ZN1VIiE2atEm", MATCH_NONE},
        {"A::operator<", "_ZN1AltERKS_", MATCH_WHOLE},
        {"A::operator<", "_ZN1AlsEi", MATCH_NONE},
        {"helper", "_ZN12_GLOBAL__N_16helperEv", MATCH_INNER},
        {"app::parse", "_ZN3app5parse17h0123456789abcdefE", MATCH_WHOLE},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        if (function_name_match(word_of(cases[i].name), cases[i].symbol) != cases[i].match)
            fail_msg("%s against %s", cases[i].name, cases[i].symbol);
}

static void events_parse(void **state)
{
    (void)state;
    struct event event;
    assert_true(event_parse(word_of(" CYCLES:u @ 2K"), &event));
    assert_true(event.scope == EVENT_USER && event.period == 2048);
    assert_string_equal(event.name, "CYCLES:u");
    assert_true(event_parse(word_of("task-clock@2ms"), &event) && event.period == 2000000);
    assert_true(event_parse(word_of("r01A8"), &event) && event.config[0] == 0x1a8);
    static const char *const bad[] = {"",     "r",      "rx",   "r10000000000000000",
                                      "cs@0", "cs@2ms", "cs:z", "none/x/"};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        assert_false(event_parse(word_of(bad[i]), &event));

    /* AMD splits the event's number over two ranges. */
    event = (struct event){0};
    assert_true(event_place_bits(word_of("config:0-7,32-35"), 0x28f, &event));
    assert_true(event_place_bits(word_of("config1:18"), 1, &event));
    assert_true(event.config[0] == 0x20000008f && event.config[1] == 1 << 18);
    assert_false(event_place_bits(word_of("config:8-15"), 0x100, &event));
}

static void any_list_splits_into_its_own_parts(void **state)
{
    (void)state;
    static const char *const pieces[] = {"<", ">",  "(",  ")", ",",  "/",        "@",    ":",
                                         " ", "::", "cs", "r", "1A", "operator", "[abi:"};
    unsigned seed = 1;
    for (int round = 0; round < 5000; round++) {
        char text[128] = "";
        for (int count = rand_r(&seed) % 12; count > 0; count--)
            stpcpy(strchr(text, '\0'), pieces[rand_r(&seed) % ARRAY_LENGTH(pieces)]);
        AUTO_FREE char *exact = xstrdup(text);
        const char *list = exact;
        for (struct substring item; function_list_next(&list, &item);) {
            assert_true(item.length && item.start >= exact && item.start + item.length <= list);
            AUTO_FREE char *symbol = xstrndup(item.start, item.length);
            assert_int_equal(function_name_match(item, symbol), MATCH_WHOLE);
            assert_true(function_name_match(item, "_ZN1AltERKS_") == MATCH_NONE ||
                        strstr(symbol, "operator"));
        }
        list = exact;
        struct event event;
        for (struct substring item; event_list_next(&list, &item);)
            assert_true(!event_parse(item, &event) || (event.period && event.name[0]));
        assert_int_equal(*list, '\0');
    }
}

static void buckets_are_narrow(void **state)
{
    (void)state;
    for (uint64_t value = 0; value < UINT64_MAX / 2; value += 1 + value / 97) {
        struct bucket bucket = histogram_bucket(value);
        assert_true(fabs(histogram_value(bucket) - (double)value) <= 0.008 * (double)value);
    }
    assert_int_equal(histogram_bucket(UINT64_MAX).row, HISTOGRAM_ROWS - 1);
}

static void median_sees_between_clock_steps(void **state)
{
    (void)state;
    struct distribution times = {0};
    distribution_add(&times, 1e6, 2);
    distribution_add(&times, 20, 25);
    distribution_add(&times, 10, 75);
    assert_true(distribution_median(&times) == 12.5);
    assert_true(distribution_quantile(&times, 0.99) == 1e6);
    distribution_deinit(&times);
}

static struct perf_event_mmap_page page;

/* A counter of 48 bits that stands at -5, and that the kernel moves during the first reading. */
static uint64_t moving_counter(uint32_t index)
{
    if (index == 0) {
        page.lock += 2;
        page.index = 3;
        page.offset = 1000;
    }
    return index == 2 ? (UINT64_C(1) << 48) - 5 : 0;
}

static void counter_page_is_read_whole(void **state)
{
    (void)state;
    struct dump_count count = {0};
    page = (struct perf_event_mmap_page){.index = 1, .pmc_width = 48};
    assert_false(counter_page_read(&page, moving_counter, &count));
    page.cap_user_rdpmc = 1;
    assert_true(counter_page_read(&page, moving_counter, &count));
    assert_int_equal(count.value, 995);
    page.time_enabled = 1;
    assert_false(counter_page_read(&page, moving_counter, &count));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_split_outside_brackets),
        cmocka_unit_test(names_match_symbols),
        cmocka_unit_test(events_parse),
        cmocka_unit_test(any_list_splits_into_its_own_parts),
        cmocka_unit_test(buckets_are_narrow),
        cmocka_unit_test(median_sees_between_clock_steps),
        cmocka_unit_test(counter_page_is_read_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
