/* Deep stacks, stacks that cannot be trusted, and the places where a stack ends. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <alloca.h>
#include <cmocka.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/unit/unwind/fixture.h"

enum {
    DEPTH = 64,
    AREA_BYTES = 1 << 16,
};

static struct unwinder *unwinder;
static struct unwind_stack stack;

static NOINLINE void walk_here(void)
{
    ucontext_t context;
    struct unwind_registers registers;
    getcontext(&context);
    arch_registers_of_context(&context, &registers);
    walk_as_hook(unwinder, &registers, &stack);
    KEEP(0);
}

static int set_up(void **state)
{
    (void)state;
    unwinder = unwinder_for_thread(DEPTH);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    free(unwinder);
    return 0;
}

static bool stack_holds(const void *return_address)
{
    for (uint32_t i = 0; i < stack.count; i++)
        if (stack.frames[i] + 1 == (uintptr_t)return_address)
            return true;
    return false;
}

static bool stack_is_whole(void)
{
    return stack.frames[0] != DUMP_FRAME_TRUNCATED;
}

static NOINLINE void recurse(int levels)
{
    if (levels)
        recurse(levels - 1);
    else
        walk_here();
    KEEP(0);
}

static NOINLINE void check_both_ends(int levels, uint32_t shallow_count)
{
    recurse(levels);
    assert_true(stack_is_whole() && stack_holds(__builtin_return_address(0)));
    bool is_deep = shallow_count + levels > DEPTH;
    assert_int_equal(stack.count, is_deep ? DEPTH + 1 : shallow_count + levels);
    assert_int_equal(stack.count > DEPTH / 2 && stack.frames[DEPTH / 2] == DUMP_FRAME_SKIPPED,
                     is_deep);
    assert_in_range(stack.frames[stack.count - 1], (uintptr_t)walk_here,
                    (uintptr_t)walk_here + 256);
}

static void deep_stacks_keep_both_ends(void **state)
{
    (void)state;
    recurse(0);
    uint32_t shallow_count = stack.count + 1;
    unsigned seed = 1;
    for (int i = 0; i < 2000; i++)
        check_both_ends(rand_r(&seed) % (3 * DEPTH), shallow_count);
    for (int i = 0; i < 20; i++)
        check_both_ends(100000 + i, shallow_count);
}

static void on_signal(int signal)
{
    KEEP(signal);
    walk_here();
    KEEP(0);
}

static void signal_frames_lead_back_from_another_stack(void **state)
{
    (void)state;
    static char area[2 * AREA_BYTES];
    sigaltstack(&(stack_t){.ss_sp = area, .ss_size = sizeof(area)}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
    assert_true(stack_is_whole() && stack_holds(__builtin_return_address(0)) && !stack.recovered);
}

static void a_context_is_a_root(void **state)
{
    (void)state;
    static char area[2 * AREA_BYTES];
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = area, .ss_size = sizeof(area)};
    there.uc_link = &here;
    makecontext(&there, walk_here, 0);
    swapcontext(&here, &there);
    assert_true(stack_is_whole());
    assert_int_equal(stack.count, 2);
}

static void *walk_other_thread(void *registers)
{
    unwinder_set_stack(unwinder, 0, 0);
    unwinder_walk(unwinder, registers, &stack);
    return NULL;
}

/* Has another thread walk from its caller, as wall mode does. */
static NOINLINE void walk_without_frame_pointer(void)
{
    struct unwind_registers registers = {.known = 1 << UNWIND_PC | 1 << UNWIND_SP};
    registers.value[UNWIND_PC] = (uintptr_t)__builtin_return_address(0);
    registers.value[UNWIND_SP] = (uintptr_t)__builtin_frame_address(0) + 16;
    registers.after_call = true;
    pthread_t thread;
    pthread_create(&thread, NULL, walk_other_thread, &registers);
    pthread_join(thread, NULL);
}

static NOINLINE void check_variable_frame(int size, bool may_fail)
{
    char *variable = alloca(size);
    KEEP(variable);
    walk_without_frame_pointer();
    assert_true(may_fail || stack_is_whole());
    if (stack_is_whole())
        assert_int_equal(stack.frames[stack.count - 2] + 1, __builtin_return_address(0));
}

static void an_unknown_frame_pointer_is_found_among_stale_frames(void **state)
{
    (void)state;
    for (int size = 1; size < 20000; size += size / 2 + 8) {
        recurse(40);
        check_variable_frame(size, false);
    }
}

static void an_ambiguous_frame_pointer_is_not_guessed(void **state)
{
    (void)state;
    void (*volatile indirect)(int, bool) = check_variable_frame;
    for (int size = 1; size < 20000; size += size / 2 + 8) {
        KEEP(clock_ns(CLOCK_MONOTONIC));
        indirect(size, true);
    }
}

/* push %rbx; sub $32, %rsp; call *%rdi; add $32, %rsp; pop %rbx; ret */
static const uint8_t plain_code[] = {0x53, 0x48, 0x83, 0xec, 32,   0xff, 0xd7,
                                     0x48, 0x83, 0xc4, 32,   0x5b, 0xc3};

static NOINLINE void check_generated(void *code)
{
    ((void (*)(void (*)(void)))code)(walk_here);
    assert_true(stack_is_whole() && stack.recovered);
    assert_int_equal(stack.frames[stack.count - 4] + 1, __builtin_return_address(0));
}

static void generated_code_may_be_replaced(void **state)
{
    (void)state;
    uint8_t *code = mmap(NULL, AREA_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, plain_code, sizeof(plain_code));
    for (uint8_t size = 16; size < 128; size += 16) {
        code[4] = code[10] = size;
        check_generated(code);
    }
    munmap(code, AREA_BYTES);
}

/* Their tables say that they have no frame, a huge one, and one that takes for ever to find. */
#define LIAR(name, table)                                                                    \
    void name(void (*function)(void));                                                       \
    __asm__(".pushsection .text\n" #name ": .cfi_startproc\n" table "\npush $0; call *%rdi;" \
            "pop %rax; ret; .cfi_endproc; .popsection")
LIAR(claims_no_frame, "");
LIAR(claims_huge_frame, ".cfi_def_cfa_offset 0x40000000");
LIAR(claims_endless_expression, ".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff");

/* Its table omits its frame, which holds a stale return address that leads to the root. */
void hides_behind_stale_address(void (*function)(void));
__asm__(".pushsection .text\nhides_behind_stale_address: .cfi_startproc\n"
        "sub $8, %rsp; lea 1f(%rip), %rax; mov %rax, (%rsp); call *%rdi; add $8, %rsp; ret;"
        "call *%rdi; 1: ret; .cfi_endproc; .popsection");

static void wrong_tables_are_overruled(void **state)
{
    (void)state;
    check_generated(claims_no_frame);
    check_generated(claims_huge_frame);
    check_generated(hides_behind_stale_address);
    check_generated(claims_endless_expression);
}

static atomic_bool is_done;

static void *flicker(void *area)
{
    /* Under seccomp, a read is checked first and made afterwards. */
    for (int i = 0; !is_done && prctl(PR_GET_SECCOMP) == 0; i++)
        mprotect(area, AREA_BYTES / 2, i % 2 ? PROT_READ : PROT_NONE);
    return NULL;
}

/* Stacks of real return addresses, pointers and noise, of which half comes and goes. */
static void no_stack_can_do_harm(void **state)
{
    (void)state;
    enum {
        WORDS = AREA_BYTES / sizeof(uintptr_t)
    };
    uintptr_t *area =
        mmap(NULL, AREA_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    unsigned seed = 1;
    recurse(2);
    for (size_t i = 0; i < WORDS; i++) {
        const uintptr_t choices[] = {stack.frames[rand_r(&seed) % stack.count] + 1,
                                     (uintptr_t)&area[rand_r(&seed) % WORDS],
                                     (uintptr_t)printf + rand_r(&seed) % 100000,
                                     (uintptr_t)rand_r(&seed) << rand_r(&seed) % 40};
        area[i] = choices[rand_r(&seed) % 4];
    }
    static uintptr_t values[WORDS];
    memcpy(values, area, AREA_BYTES);
    pthread_t thread;
    pthread_create(&thread, NULL, flicker, area);
    for (int i = 0; i < 3000; i++) {
        struct unwind_registers registers = {.known = REGISTER_BIT(UNWIND_REGISTER_COUNT) - 1,
                                             .after_call = i % 2};
        memcpy(registers.value, &values[rand_r(&seed) % (WORDS / 2)], sizeof(registers.value));
        registers.value[UNWIND_SP] = (uintptr_t)&area[rand_r(&seed) % WORDS];
        walk_as_hook(unwinder, &registers, &stack);
        assert_in_range(stack.count, 1, DEPTH + 2);
    }
    is_done = true;
    pthread_join(thread, NULL);
    munmap(area, AREA_BYTES);
}

static int first_free_descriptor;

static void the_decoders_leave_no_trace(void **state)
{
    (void)state;
    check_generated(claims_no_frame);
    assert_int_equal(dup(0), first_free_descriptor);
    for (const struct link_map *map = _r_debug.r_map; map; map = map->l_next)
        assert_true(!strstr(map->l_name, "libunwind") && !strstr(map->l_name, "libZydis"));
}

int main(void)
{
    first_free_descriptor = open("/dev/null", O_RDONLY);
    close(first_free_descriptor);
    CHECK(unwind_start());
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
    const struct CMUnitTest tests[] = {
        TEST(deep_stacks_keep_both_ends),
        TEST(signal_frames_lead_back_from_another_stack),
        TEST(a_context_is_a_root),
        TEST(an_unknown_frame_pointer_is_found_among_stale_frames),
        TEST(an_ambiguous_frame_pointer_is_not_guessed),
        TEST(generated_code_may_be_replaced),
        TEST(wrong_tables_are_overruled),
        TEST(no_stack_can_do_harm),
        TEST(the_decoders_leave_no_trace),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
