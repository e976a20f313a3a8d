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
#include "analyzer/code/cfg_cache.h"
#include "analyzer/code/pointer_chain.h"
#include "analyzer/code/stall.h"
#include "analyzer/code/strided_access.h"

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
LOOP(tree, "mov %rax, %rdi; mov 24(%rdi), %rax; cmovl 16(%rdi), %rax", "test %rax, %rax");
LOOP(divided, "movsd (%rdi), %xmm0; divsd %xmm1, %xmm0", "add %rsi, %rdi; dec %rcx");
LOOP(shifted_gather,
     "vmovq %rax, %xmm0; vpbroadcastq %xmm0, %zmm0; vmovdqu64 %zmm0, 64(%rsp); "
     "vmovdqu64 64(%rsp), %zmm1; vpsllq $8, %zmm1, %zmm1; vgatherqpd (%rdi,%zmm1), %zmm2{%k1}",
     "add $8, %rax; dec %rcx");
__asm__(".pushsection .text; .type two_ways_in, @function; two_ways_in: test %rax, %rax; js 2f; "
        "1: test %rbx, %rbx; je 2f; 3: mov (%rdi), %eax; two_ways_in_sample: add %rsi, %rdi; "
        "dec %rcx; je 4f; test %rax, %rax; jns 1b; 2: test %rdx, %rdx; jmp 3b; 4: ret; "
        ".size two_ways_in, . - two_ways_in; .popsection");
extern const char two_ways_in_sample[] __attribute__((visibility("hidden")));
LOOP(lanes,
     "movd (%rdi), %xmm0; pinsrb $1, 512(%rdi), %xmm0; pinsrb $2, 1024(%rdi), %xmm0; "
     "pinsrb $3, 1536(%rdi), %xmm0",
     "add $2048, %rdi; dec %rcx");

struct fixture {
    struct warnings warnings;
    struct cfg_cache cfg_cache;
    struct register_snapshot snapshot;
    struct eval_context eval;
    struct stall stalls[STALL_MAX_ACCESSES];
    size_t access_count;
};

static int set_up(void **state)
{
    static const struct symbols_options options;
    struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));
    fixture->cfg_cache.symbols = symbols_create(&options, &fixture->warnings);
    return 0;
}

static int tear_down(void **state)
{
    struct fixture *fixture = *state;
    cfg_cache_deinit(&fixture->cfg_cache);
    symbols_destroy(fixture->cfg_cache.symbols);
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
    struct module_info facts = {
        .arch = arch_native(),
        .path = path,
        .file_size = status.st_size,
        .mtime_ns = status.st_mtim.tv_sec * UINT64_C(1000000000) + status.st_mtim.tv_nsec,
        .run_directory = ".",
    };
    uint64_t address = (uintptr_t)code - map->l_addr;
    const struct function_cfg *cfg = cfg_cache_at(
        &fixture->cfg_cache, symbols_module(fixture->cfg_cache.symbols, &facts), address);
    if (!cfg || cfg_find(cfg, address) == NO_INDEX)
        return false;
    fixture->snapshot.positions[0] =
        (struct frame_position){cfg, map->l_addr, cfg_find(cfg, address)};
    fixture->snapshot.position_count = 1;
    eval_init(&fixture->eval, &fixture->snapshot);
    fixture->access_count = stall_accesses(&fixture->eval, fixture->stalls);
    return true;
}

static bool find_sweep(struct fixture *fixture, struct strided_access *strided)
{
    struct loop_facts facts = {0};
    loop_facts_observe(&facts, &fixture->eval);
    bool is_found = fixture->access_count &&
                    strided_access_find(&fixture->eval, &facts, fixture->stalls[0].access, strided);
    loop_facts_deinit(&facts);
    return is_found;
}

/* With rdi at BASE. A stride of 0 expects no finding. */
static void check_sweep(struct fixture *fixture, const void *code, uint64_t stride, uint64_t used)
{
    struct strided_access strided = {0};
    fixture->snapshot.registers[RDI] = BASE;
    assert_true(sample_at(fixture, code));
    assert_int_equal(find_sweep(fixture, &strided), stride != 0);
    if (stride) {
        assert_int_equal(strided.stride, stride);
        assert_int_equal(strided.used, used);
    }
}

static void steps_are_those_of_the_source(void **state)
{
    struct fixture *fixture = *state;
    fixture->snapshot.registers[RSI] = 24000;
    fixture->snapshot.registers[RCX] = 1000;
    check_sweep(fixture, unrolled_sample, 24000, 8);
    check_sweep(fixture, through_call_sample, 24000, 4);
    check_sweep(fixture, two_ways_in_sample, 24000, 4);
    check_sweep(fixture, gather_sample, 512, 8);
    check_sweep(fixture, shifted_gather_sample, 256, 8);
    check_sweep(fixture, lanes_sample, 512, 1);
    check_sweep(fixture, row_end_sample, 0, 0);
    check_sweep(fixture, dense_sample, 0, 0);
    fixture->snapshot.registers[RCX] = 16;
    check_sweep(fixture, unrolled_sample, 0, 0);
}

static void overwritten_address_is_computed_again(void **state)
{
    struct fixture *fixture = *state;
    fixture->snapshot =
        (struct register_snapshot){.registers = {[RAX] = 77, [RDX] = 900, [RCX] = 10, [RSI] = 500}};
    check_sweep(fixture, overwritten_sample, 2000, 4);
    int64_t address;
    assert_true(eval_value(&fixture->eval, eval_access(&fixture->eval, fixture->stalls[0].access),
                           &address));
    assert_int_equal(address, BASE + 10 * 2000);
}

static void link_gives_its_hop(void **state)
{
    struct fixture *fixture = *state;
    fixture->snapshot = (struct register_snapshot){
        .registers[RDI] = BASE, .words = {{BASE + 8, BASE + 5000}}, .word_count = 1};
    struct pointer_chain chain;
    assert_true(sample_at(fixture, list_sample));
    assert_true(pointer_chain_find(&fixture->eval, fixture->stalls[0].access, &chain));
    assert_true(chain.is_linked);
    assert_int_equal(chain.hop, 5000);
}

static void two_links_of_one_node_are_no_hop(void **state)
{
    struct fixture *fixture = *state;
    fixture->snapshot =
        (struct register_snapshot){.registers[RDI] = BASE,
                                   .words = {{BASE + 16, BASE + 9016}, {BASE + 24, BASE + 7024}},
                                   .word_count = 2};
    struct pointer_chain chain;
    assert_true(sample_at(fixture, tree_sample));
    assert_true(pointer_chain_find(&fixture->eval, fixture->stalls[0].access, &chain));
    assert_int_equal(chain.hop, 7000);
}

static void access_before_a_division_is_doubtful(void **state)
{
    struct fixture *fixture = *state;
    fixture->snapshot = (struct register_snapshot){.registers = {[RCX] = 1000, [RSI] = 24000}};
    check_sweep(fixture, divided_sample, 24000, 8);
    assert_true(fixture->stalls[0].is_doubtful);
    check_sweep(fixture, unrolled_sample, 24000, 8);
    assert_false(fixture->stalls[0].is_doubtful);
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
        for (size_t k = 0; k < ARCH_MAX_REGISTERS; k++)
            fixture->snapshot.registers[k] = random_number(seed);
        if (!sample_at(fixture, start + nrand48(seed) % ((char *)libc.dlfo_map_end - start)))
            continue;
        struct strided_access strided;
        if (find_sweep(fixture, &strided))
            assert_in_range(strided.used, 0, MAX_USED_BYTES);
        for (size_t k = 0; k < fixture->access_count; k++, accesses++) {
            struct pointer_chain chain;
            assert_int_not_equal(
                eval_operation(&fixture->eval, fixture->stalls[k].access)->memory.size, 0);
            if (pointer_chain_find(&fixture->eval, fixture->stalls[k].access, &chain))
                assert_true(arch_is_pointer_like(arch_native(), (int64_t)chain.node));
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
        cmocka_unit_test(two_links_of_one_node_are_no_hop),
        cmocka_unit_test(access_before_a_division_is_doubtful),
        cmocka_unit_test(any_code_with_any_registers_gives_a_sane_answer),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
