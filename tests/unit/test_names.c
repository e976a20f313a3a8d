/* Demangling, shortening, and paths. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analyzer/base/path.h"
#include "analyzer/symbols/abridge.h"
#include "analyzer/symbols/demangle.h"
#include "analyzer/symbols/short_names.h"

static void assert_made(char *made, const char *expected)
{
    assert_string_equal(made, expected);
    free(made);
}

static void symbols_lose_their_decoration(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"parse.isra.0.cold", "parse"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"main._omp_fn.1", "main [OpenMP region]"},
        {"_Z5solvev.omp_outlined.2", "solve() [OpenMP region]"},
        {"__mesh_MOD_refine", "mesh::refine"},
        {"_D3app5parseFiZv", "app.parse(int)"},
        {"_ZN2ns3sumIiEET_PKS1_i.part.0", "ns::sum<int>(int const*, int)"},
        {"_ZN3app6worker17h0123456789abcdefE.llvm.77", "app::worker"},
        {"_ZN26_$LT$app..part..Engine$GT$3run17h0123456789abcdefE", "<app::part::Engine>::run"},
        {"_RNvCs1234_3app4main", "app::main"},
        {"_Znot_mangled", "_Znot_mangled"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_made(demangle(cases[i][0]), cases[i][1]);
}

static void shortest_form_keeps_operators_and_scopes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"std::vector<std::pair<int, int> >::size() const", "std::vector::size"},
        {"operator<< <char>(std::ostream&, char)", "operator<<"},
        {"A<int>::operator()(int) &&", "A::operator()"},
        {"A<int>::operator->()", "A::operator->"},
        {"operator new[](unsigned long)", "operator new[]"},
        {"(anonymous namespace)::f[abi:cxx11](int)", "(anonymous namespace)::f"},
        {"main::{lambda(int)#2}::operator()(int) const", "main::{lambda#2}::operator()"},
        {"f<((1)>(2)), (1)<(2), void (*)(int)>(int)", "f"},
        {"f(int) [clone ._omp_fn.0]", "f [clone ._omp_fn.0]"},
        {"sqrt(double)@plt", "sqrt@plt"},
        {"main.(*Tree).Walk", "main.(*Tree).Walk"},
        {"shop.mix!(int).mix(int)", "shop.mix.mix"},
        {"A::operator!() const", "A::operator!"},
        {"<alloc::vec::Vec<T> as core::ops::Drop>::drop",
         "<alloc::vec::Vec as core::ops::Drop>::drop"},
        {"core::slice::<impl [T]>::sort::<fn() -> u8>", "core::slice::<impl [T]>::sort"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_made(abridge(cases[i][0], (struct abridgement){0}), cases[i][1]);
    assert_made(abridge("f<A<B<int> >, int>(A<B<int> >)", (struct abridgement){1, true}),
                "f<A<…>, int>(A<B<…> >)");
}

static void short_names_of_random_functions_are_distinct(void **state)
{
    (void)state;
    static const char *const parts[] = {"f",
                                        "::g",
                                        "<",
                                        ">",
                                        "(",
                                        ")",
                                        "int",
                                        ", ",
                                        " const",
                                        "operator",
                                        "a_very_long_name_of_a_type_in_a_library"};
    static const char *const files[] = {NULL, "/a/x.cc", "/b/x.cc"};
    const struct module module = {0};
    struct registry registry = {0};
    unsigned seed = 6;
    for (int i = 0; i < 3000; i++) {
        char name[512] = "f", *end = name + 1;
        for (int left = rand_r(&seed) % 9; left > 0; left--)
            end = stpcpy(end, parts[rand_r(&seed) % ARRAY_LENGTH(parts)]);
        struct function function = {.name = name,
                                    .module = &module,
                                    .is_named = true,
                                    .file = files[rand_r(&seed) % ARRAY_LENGTH(files)]};
        registry_function(&registry, function, rand_r(&seed) % 2, NULL);
    }
    short_names_assign(&registry);
    for (const struct function_entry *a = registry.functions; a; a = a->hh.next) {
        for (const struct function_entry *b = a->hh.next; b; b = b->hh.next) {
            if (a->short_name == b->short_name)
                fail_msg("%s and %s are both %s", a->key.name, b->key.name, a->short_name);
        }
    }
    registry_deinit(&registry);
}

static void paths_are_resolved(void **state)
{
    (void)state;
    assert_made(path_resolve("/src/build", "../lib/./a.c"), "/src/lib/a.c");
    assert_made(path_resolve("/src", "/usr//include/a.h"), "/usr/include/a.h");
    assert_made(path_resolve("./build", "../../a.c"), "../a.c");
    assert_made(path_resolve("/", "../a.c"), "/a.c");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_lose_their_decoration),
        cmocka_unit_test(shortest_form_keeps_operators_and_scopes),
        cmocka_unit_test(short_names_of_random_functions_are_distinct),
        cmocka_unit_test(paths_are_resolved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
