/* How well a typed name fits a demangled one. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>

#include "analyzer/base/alloc.h"
#include "analyzer/cli/function_name.h"

#include <cmocka.h>

static void names_may_be_typed_in_part(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        const char *typed;
        enum name_fit fit;
    } cases[] = {
        {"parse", "parse", FIT_WHOLE},
        {"parse", "", FIT_SIMILAR},
        {"reparse", "parse", FIT_SIMILAR},
        {"parse", "prase", FIT_SIMILAR},
        {"__memset_avx2_erms", "memset", FIT_VARIANT},
        {"parse", "render", FIT_NONE},
        {"ns::sum<int>(int const*, int)", "ns::sum", FIT_PLAIN},
        {"ns::sum<int>(int const*, int)", "sum<int>", FIT_TAIL},
        {"ns::sum<int>(int const*, int)", "int", FIT_NONE},
        {"Map<int, Pair<int, int> >::at(void (*)(int)) const", "Map::at", FIT_PLAIN},
        {"(anonymous namespace)::run", "run", FIT_TAIL},
        {"name[abi:cxx11](int)", "name", FIT_PLAIN},
        {"Box<int>::name[abi:cxx11]<long>(int)", "Box::name", FIT_PLAIN},
        {"Box<int>::operator<(Box<int> const&)", "Box::operator<", FIT_PLAIN},
        {"Box<int>::operator<<(int)", "Box::operator<<", FIT_PLAIN},
        {"Box<int>::operator->()", "Box::operator->", FIT_PLAIN},
        {"main::{lambda(int)#1}::operator()(int) const", "operator()", FIT_TAIL},
        {"java.util.HashMap.get(java.lang.Object)", "HashMap.get", FIT_TAIL},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        enum name_fit fit = function_name_fit(cases[i].name, cases[i].typed);
        if (fit != cases[i].fit)
            fail_msg("'%s' fits '%s' with %d", cases[i].typed, cases[i].name, fit);
    }
}

static void any_name_is_found_after_its_scope(void **state)
{
    (void)state;
    static const char *const pieces[] = {"(", ")", "<", ">", "[abi:", "]", "::", "operator", "f"};
    unsigned seed = 1;
    for (int i = 0; i < 20000; i++) {
        char name[128] = "ns::";
        char *end = name + strlen(name);
        for (int count = 1 + rand_r(&seed) % 10; count > 0; count--)
            end = stpcpy(end, pieces[rand_r(&seed) % ARRAY_LENGTH(pieces)]);
        assert_int_equal(function_name_fit(name, name + strlen("ns::")), FIT_TAIL);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_may_be_typed_in_part),
        cmocka_unit_test(any_name_is_found_after_its_scope),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
