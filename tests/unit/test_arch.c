#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <elf.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "analyzer/arch/arch.h"

static void test_system_call_names_agree_with_the_kernel_headers(void **state)
{
    (void)state;
#define CHECK(name) assert_string_equal(arch_native()->system_call_name(SYS_##name), #name)
    CHECK(read);
    CHECK(nanosleep);
    CHECK(wait4);
    CHECK(futex);
    CHECK(clock_nanosleep);
    CHECK(ppoll);
    CHECK(epoll_pwait);
    CHECK(statx);
    assert_null(arch_native()->system_call_name(400)); /* unused on 64-bit architectures */
    assert_null(arch_native()->system_call_name(UINT64_MAX));
}

static void test_every_architecture_fits_the_analyzer(void **state)
{
    (void)state;
    size_t count = 0;
    for (uint32_t machine = 0; machine < EM_NUM; machine++) {
        const struct arch *arch = arch_for_elf_machine(machine);
        if (!arch)
            continue;
        count++;
        assert_in_range(arch->register_count, arch->stack_pointer + 1, ARCH_MAX_REGISTERS);
        assert_false(arch->decode((struct cursor){0}, 0, &(struct operation){0}));
        struct operation operation;
        size_t size = arch->system_call_instruction_size;
        assert_true(arch->decode(cursor_over(arch->system_call_instruction, size), 0, &operation));
        assert_int_equal(operation.opcode, OP_SYSTEM_CALL);
        assert_int_equal(operation.length, size);
    }
    assert_true(count > 0);
}

static void test_system_call_names_follow_the_architecture(void **state)
{
    (void)state;
    assert_string_equal(arch_for_elf_machine(EM_X86_64)->system_call_name(98), "getrusage");
    assert_string_equal(arch_for_elf_machine(EM_AARCH64)->system_call_name(98), "futex");
    assert_string_equal(arch_for_elf_machine(EM_AARCH64)->system_call_name(435), "clone3");
}

static size_t decode_aarch64(uint32_t word, struct operation steps[ARCH_MAX_STEPS])
{
    return arch_for_elf_machine(EM_AARCH64)->decode_steps(cursor_over(&word, 4), 0x1000, steps);
}

static void test_aarch64_pair_with_writeback_takes_three_steps(void **state)
{
    (void)state;
    struct operation steps[ARCH_MAX_STEPS];
    assert_int_equal(decode_aarch64(0xa8c47bfd, steps), 3); /* ldp x29, x30, [sp], #64 */
    assert_int_equal(steps[0].result.storage, 29);
    assert_int_equal(steps[1].result.storage, 30);
    assert_int_equal(steps[1].memory.displacement, 8);
    assert_int_equal(steps[2].opcode, OP_ADD);
    assert_int_equal(steps[2].b.constant, 64);
}

static void test_any_aarch64_word_decodes_within_bounds(void **state)
{
    (void)state;
    unsigned short seed[3] = {1, 2, 3};
    for (int i = 0; i < 300000; i++) {
        struct operation steps[ARCH_MAX_STEPS];
        size_t count = decode_aarch64((uint32_t)jrand48(seed), steps);
        assert_in_range(count, 1, ARCH_MAX_STEPS);
        for (size_t k = 0; k < count; k++) {
            const struct operation *step = &steps[k];
            assert_int_equal(step->address + step->length, 0x1004);
            assert_true(step->opcode < OP_CALL || k == count - 1);
            assert_true(step->result.kind != OPERAND_STORAGE ||
                        (step->clobbers & STORAGE_BIT(step->result.storage)));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_system_call_names_agree_with_the_kernel_headers),
        cmocka_unit_test(test_every_architecture_fits_the_analyzer),
        cmocka_unit_test(test_system_call_names_follow_the_architecture),
        cmocka_unit_test(test_aarch64_pair_with_writeback_takes_three_steps),
        cmocka_unit_test(test_any_aarch64_word_decodes_within_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
