#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <elf.h>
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_system_call_names_agree_with_the_kernel_headers),
        cmocka_unit_test(test_every_architecture_fits_the_analyzer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
