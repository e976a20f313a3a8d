/* The loop analysis, on loops of known shape in this program and on any code with any registers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <link.h>
#include <sys/stat.h>

#include "analyzer/base/alloc.h"
#include "analyzer/diagnose/machine/chain.h"
#include "analyzer/diagnose/machine/routines.h"
#include "analyzer/diagnose/machine/stall.h"
#include "analyzer/diagnose/machine/sweep.h"

enum {
    RAX,
    RDX,
    RCX,
    RBX,
    RSI,
    RDI
};

enum {
    BASE = 0x40000000,
    SAMPLES = 3000,
};

/* Each is a function with one loop, and NAME_sample is where an interrupt shows. */
#define LOOP(name, before, after)                                                        \
    extern const char name##_sample[] __attribute__((visibility("hidden")));             \
    __asm__(".pushsection .text; .type " #name ", @function; " #name ": nop; 1: " before \
            "; " #name "_sample: " after "; jne 1b; ret; .size " #name ", . - " #name    \
            "; .popsection")

LOOP(unrolled, "addsd (%rdi), %xmm0; addsd (%rdi,%rsi), %xmm0",
     "lea (%rdi,%rsi,2), %rdi; dec %rcx");
LOOP(overwritten, "mov %ecx, %eax; imul %esi, %eax; cltq; mov (%rdi,%rax,4), %eax",
     "inc %ecx; cmp %ecx, %edx");
LOOP(dense, "movups (%rdi), %xmm0; movups 16(%rdi), %xmm1; movups 32(%rdi), %xmm2",
     "movups 48(%rdi), %xmm3; add $64, %rdi; dec %rcx");
LOOP(gather, "vmovq %rdi, %xmm0; vpbroadcastq %xmm0, %ymm0; vgatherqpd %ymm1, 8(,%ymm0,1), %ymm2",
     "add $2048, %rdi; dec %rcx");
__asm__(".pushsection .text; accessor: imul %rsi, %rdx; lea (%rdi,%rdx), %rax; ret; .popsection");
LOOP(through_call, "mov %rbx, %rdx; call accessor; mov (%rax), %eax", "inc %rbx; dec %rcx");
LOOP(row_end,
     "xor %edx, %edx; mov $60, %eax; 2: movups (%rdi,%rdx), %xmm0; add $16, %rdx; dec %eax; jne "
     "2b; movsd 960(%rdi), %xmm0; xor %edx, %edx",
     "add $1024, %rdi; dec %rcx");
LOOP(list, "mov 8(%rdi), %rdi", "test %rdi, %rdi");

struct fixture {
    struct warnings warnings;
    struct routines routines;
    struct snapshot snapshot;
    struct scene scene;
    struct scene_ref accesses[STALL_MAX_ACCESSES];
    size_t access_count;
};

static int set_up(void **state)
{
    static const struct symbols_options options;
    struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));
    fixture->routines.symbols = symbols_create(&options, &fixture->warnings);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    routines_deinit(&fixture->routines);
    symbols_destroy(fixture->routines.symbols);
    warnings_deinit(&fixture->warnings);
    free(fixture);
    return 0;
}

/* Lays the fixture's registers over an address of this process. False if no function is there. */
static bool sample_at(struct fixture *fixture, const void *code)
{
    struct dl_find_object found;
    struct stat status;
    if (_dl_find_object((void *)code, &found) != 0)
        return false;
    const struct link_map *map = found.dlfo_link_map;
    AUTO_FREE char *path = realpath(map->l_name[0] ? map->l_name : "/proc/self/exe", NULL);
    assert_int_equal(stat(path, &status), 0);
    struct module_facts facts = {
        .path = path,
        .file_size = status.st_size,
        .mtime_ns = status.st_mtim.tv_sec * UINT64_C(1000000000) + status.st_mtim.tv_nsec,
        .run_directory = ".",
    };
    uint64_t address = (uintptr_t)code - map->l_addr;
    const struct routine *routine =
        routines_at(&fixture->routines, symbols_module(fixture->routines.symbols, &facts), address);
    if (!routine || routine_find(routine, address) == NO_INDEX)
        return false;
    fixture->snapshot.places[0] =
        (struct scene_place){routine, map->l_addr, routine_find(routine, address)};
    fixture->snapshot.place_count = 1;
    scene_init(&fixture->scene, &fixture->snapshot);
    fixture->access_count = stall_accesses(&fixture->scene, fixture->accesses);
    return true;
}

static bool find_sweep(struct fixture *fixture, struct sweep *sweep)
{
    struct loop_lengths lengths = {0};
    loop_lengths_observe(&lengths, &fixture->scene);
    bool is_found =
        fixture->access_count && sweep_find(&fixture->scene, &lengths, fixture->accesses[0], sweep);
    loop_lengths_deinit(&lengths);
    return is_found;
}

/* With rdi at BASE. A stride of 0 expects no finding. */
static void check_sweep(struct fixture *fixture, const void *code, uint64_t stride, uint64_t used)
{
    struct sweep sweep = {0};
    fixture->snapshot.registers[RDI] = BASE;
    assert_true(sample_at(fixture, code));
    assert_int_equal(find_sweep(fixture, &sweep), stride != 0);
    if (stride) {
        assert_int_equal(sweep.stride, stride);
        assert_int_equal(sweep.used, used);
    }
}

static void steps_are_those_of_the_source(void **state)
{
    struct fixture *fixture = *state;
    fixture->snapshot.registers[RSI] = 24000;
    fixture->snapshot.registers[RCX] = 1000;
    check_sweep(fixture, unrolled_sample, 24000, 8);
    check_sweep(fixture, through_call_sample, 24000, 4);
    check_sweep(fixture, gather_sample, 512, 8);
    check_sweep(fixture, row_end_sample, 0, 0);
    check_sweep(fixture, dense_sample, 0, 0);
    fixture->snapshot.registers[RCX] = 16;
    check_sweep(fixture, unrolled_sample, 0, 0);
}

static void overwritten_address_is_computed_again(void **state)
{
    struct fixture *fixture = *state;
    fixture->snapshot =
        (struct snapshot){.registers = {[RAX] = 77, [RDX] = 900, [RCX] = 10, [RSI] = 500}};
    check_sweep(fixture, overwritten_sample, 2000, 4);
    int64_t address;
    assert_true(scene_value(&fixture->scene, scene_access(&fixture->scene, fixture->accesses[0]),
                            &address));
    assert_int_equal(address, BASE + 10 * 2000);
}

static void link_gives_its_hop(void **state)
{
    struct fixture *fixture = *state;
    fixture->snapshot = (struct snapshot){
        .registers[RDI] = BASE, .words = {{BASE + 8, BASE + 5000}}, .word_count = 1};
    struct chain chain;
    assert_true(sample_at(fixture, list_sample));
    assert_true(chain_find(&fixture->scene, fixture->accesses[0], &chain));
    assert_true(chain.is_linked);
    assert_int_equal(chain.hop, 5000);
}

static uint64_t random_number(unsigned short seed[3])
{
    static const uint64_t edges[] = {0, -1, INT64_MIN, INT64_MAX, INT32_MIN, BASE};
    uint64_t bits = (uint64_t)jrand48(seed) << 32 ^ (uint32_t)jrand48(seed);
    return bits % 3 ? bits >> nrand48(seed) % 64 : edges[nrand48(seed) % ARRAY_LENGTH(edges)];
}

static void any_code_with_any_registers_gives_a_sane_answer(void **state)
{
    struct fixture *fixture = *state;
    struct dl_find_object libc;
    assert_int_equal(_dl_find_object(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc), 0);
    const char *start = libc.dlfo_map_start;
    unsigned short seed[3] = {1, 2, 3};
    size_t accesses = 0;
    for (int i = 0; i < SAMPLES; i++) {
        for (size_t k = 0; k < REGISTER_COUNT; k++)
            fixture->snapshot.registers[k] = random_number(seed);
        if (!sample_at(fixture, start + nrand48(seed) % ((char *)libc.dlfo_map_end - start)))
            continue;
        struct sweep sweep;
        if (find_sweep(fixture, &sweep))
            assert_in_range(sweep.used, 0, MAX_USED_BYTES);
        for (size_t k = 0; k < fixture->access_count; k++, accesses++) {
            struct chain chain;
            assert_int_not_equal(
                scene_operation(&fixture->scene, fixture->accesses[k])->memory.size, 0);
            if (chain_find(&fixture->scene, fixture->accesses[k], &chain))
                assert_true(is_pointer_like((int64_t)chain.node));
        }
    }
    assert_true(accesses > SAMPLES / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_are_those_of_the_source),
        cmocka_unit_test(overwritten_address_is_computed_again),
        cmocka_unit_test(link_gives_its_hop),
        cmocka_unit_test(any_code_with_any_registers_gives_a_sane_answer),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
