/*
 * Single-steps real code and walks at every instruction. The truth is a shadow stack, kept from the
 * calls and returns as they happen.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <alloca.h>
#include <cmocka.h>
#include <dlfcn.h>
#include <signal.h>
#include <string.h>

#include "tests/unit/unwind/fixture.h"

enum {
    DEPTH = 256,
    TRAP_FLAG = 0x100,
    MAX_STEPS = 60000,
    LONGEST_CALL = 9,
};

static struct {
    struct unwinder *unwinder;
    uintptr_t frames[DEPTH], slots[DEPTH]; /* the shadow stack */
    uint32_t count;
    uintptr_t last_pc, last_sp;
    uintptr_t last_frames[DEPTH + 2];
    unsigned steps, truncated, wrong, recovered, cached;
} trace;

static void follow_calls(uintptr_t pc, uintptr_t sp)
{
    uintptr_t top = *(const uintptr_t *)sp;
    if (sp == trace.last_sp - 8 && top > trace.last_pc && top <= trace.last_pc + LONGEST_CALL &&
        (pc < trace.last_pc || pc > top)) {
        trace.slots[trace.count] = sp;
        trace.frames[trace.count++] = top - 1;
    } else if (pc == trace.frames[trace.count - 1] + 1 && sp > trace.slots[trace.count - 1]) {
        trace.count--;
    }
    trace.last_pc = pc;
    trace.last_sp = sp;
}

static void judge(const struct unwind_stack *stack, uintptr_t pc)
{
    bool truncated = stack->frames[0] == DUMP_FRAME_TRUNCATED;
    uint32_t callers = stack->count - 1 - truncated;
    bool right = (truncated ? callers <= trace.count : callers == trace.count) &&
                 stack->frames[stack->count - 1] == pc &&
                 !memcmp(stack->frames + truncated, trace.frames + trace.count - callers,
                         callers * sizeof(uintptr_t)) &&
                 !memcmp(stack->frames, trace.last_frames, stack->unchanged * sizeof(uintptr_t));
    memcpy(trace.last_frames, stack->frames, stack->count * sizeof(uintptr_t));
    trace.truncated += truncated;
    trace.wrong += !right;
    trace.recovered += stack->recovered;
    Dl_info place;
    if (!right && trace.wrong < 10 && dladdr((void *)pc, &place))
        print_error("wrong at %s+%#lx\n", place.dli_fname, pc - (uintptr_t)place.dli_fbase);
}

static void on_step(int signal, siginfo_t *info, void *argument)
{
    (void)signal, (void)info;
    ucontext_t *context = argument;
    struct unwind_registers registers;
    struct unwind_stack stack;
    arch_registers_of_context(context, &registers);
    trace.cached += walk_as_hook(trace.unwinder, &registers, &stack);
    if (!trace.steps) {
        trace.count = stack.count - 1;
        memcpy(trace.frames, stack.frames, trace.count * sizeof(uintptr_t));
    }
    follow_calls(registers.value[UNWIND_PC], registers.value[UNWIND_SP]);
    judge(&stack, registers.value[UNWIND_PC]);
    if (++trace.steps == MAX_STEPS)
        context->uc_mcontext.gregs[REG_EFL] &= ~TRAP_FLAG;
}

static void on_switch(int signal, siginfo_t *info, void *argument)
{
    (void)info;
    greg_t *flags = &((ucontext_t *)argument)->uc_mcontext.gregs[REG_EFL];
    *flags = signal == SIGUSR1 ? *flags | TRAP_FLAG : *flags & ~TRAP_FLAG;
}

/* No stack may be wrong, and up to `percent` of them may be truncated. */
static void step_through(void (*function)(void), unsigned percent)
{
    memset(&trace, 0, sizeof(trace));
    trace.unwinder = unwinder_for_thread(DEPTH);
    struct sigaction action = {.sa_sigaction = on_switch, .sa_flags = SA_SIGINFO};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
    action.sa_sigaction = on_step;
    sigaction(SIGTRAP, &action, NULL);
    raise(SIGUSR1);
    function();
    raise(SIGUSR2);
    free(trace.unwinder);
    print_message("%u steps, %u cached, %u recovered, %u truncated\n", trace.steps, trace.cached,
                  trace.recovered, trace.truncated);
    assert_true(trace.steps > 1000);
    assert_int_equal(trace.wrong, 0);
    assert_true(trace.truncated * 100 <= trace.steps * percent);
}

static void *find(const char *library, const char *name)
{
    void *handle = dlopen(library, RTLD_NOW);
    if (!handle) {
        print_message("%s is not installed\n", library);
        skip();
    }
    void *function = dlsym(handle, name);
    assert_non_null(function);
    return function;
}

static int compare_texts(const void *a, const void *b)
{
    return strverscmp(a, b);
}

/* Each first call goes through the PLT and the loader's resolver, whose frame hangs from rbx. */
static void use_libc(void)
{
    char texts[8][32];
    for (int i = 0; i < 8; i++)
        snprintf(texts[i], sizeof(*texts), "%ld", clock_ns(CLOCK_MONOTONIC) % 1000);
    qsort(texts, 8, sizeof(*texts), compare_texts);
}

static void libc_plt_and_vdso(void **state)
{
    (void)state;
    step_through(use_libc, 0);
    assert_true(trace.cached > trace.steps / 4);
}

static NOINLINE void aligned_frame(int size, void (*next)(int), int levels)
{
    _Alignas(64) char fixed[64];
    char *variable = alloca(size);
    KEEP(fixed);
    KEEP(variable);
    next(levels);
    KEEP(0);
}

/* Frames whose sizes vary land on each other's stale return addresses, which must fool no memo. */
static NOINLINE void variable_frame(int levels)
{
    static unsigned seed = 1;
    char *variable = alloca(rand_r(&seed) % 4 * 16 + 1);
    KEEP(variable);
    if (levels && rand_r(&seed) % 4 == 0)
        aligned_frame(levels * 16, variable_frame, levels - 1);
    else if (levels)
        variable_frame(levels - 1);
    KEEP(0);
}

static void use_variable_frames(void)
{
    for (int i = 0; i < 60; i++)
        variable_frame(i % 6);
}

static void variable_and_aligned_frames(void **state)
{
    (void)state;
    step_through(use_variable_frames, 0);
}

static void (*dgemm)(int, int, int, int, int, int, double, const double *, int, const double *, int,
                     double, double *, int);

static void use_openblas(void)
{
    enum {
        SIDE = 27,
        COLUMN_MAJOR = 102,
        PLAIN = 111
    };
    static double a[SIDE * SIDE], c[SIDE * SIDE];
    dgemm(COLUMN_MAJOR, PLAIN, PLAIN, SIDE, SIDE, SIDE, 1, a, SIDE, a, SIDE, 1, c, SIDE);
}

static void openblas(void **state)
{
    (void)state;
    setenv("OPENBLAS_NUM_THREADS", "1", true);
    setenv("OPENBLAS_CORETYPE", __builtin_cpu_supports("avx2") ? "Haswell" : "Nehalem", true);
    dgemm = find("libopenblas.so.0", "cblas_dgemm");
    use_openblas();
    step_through(use_openblas, 1);
    assert_true(trace.recovered > 0);
}

static void (*multiply)(uint64_t *, const uint64_t *, long, const uint64_t *, long);
static void (*divide)(uint64_t *, uint64_t *, long, const uint64_t *, long, const uint64_t *, long);

static void use_gmp(void)
{
    uint64_t a[64], product[128], quotient[128], remainder[64];
    memset(a, 0xa7, sizeof(a));
    for (long size = 1; size < 64; size += size / 2 + 1) {
        multiply(product, a, size, a + 1, size);
        divide(quotient, remainder, 0, product, 2 * size, a, size);
    }
}

static void gmp(void **state)
{
    (void)state;
    multiply = find("libgmp.so.10", "__gmpn_mul");
    divide = find("libgmp.so.10", "__gmpn_tdiv_qr");
    step_through(use_gmp, 1);
    assert_true(trace.recovered > 0);
}

static void (*digests[3])(const void *, size_t, void *);

static void use_libcrypto(void)
{
    static char input[300], output[64];
    for (int i = 0; i < 3; i++)
        digests[i](input, sizeof(input), output);
}

static void libcrypto(void **state)
{
    (void)state;
    const char *const names[] = {"SHA1", "SHA256", "SHA512"};
    for (int i = 0; i < 3; i++)
        digests[i] = find("libcrypto.so.3", names[i]);
    use_libcrypto();
    step_through(use_libcrypto, 1);
}

int main(void)
{
    CHECK(unwind_start());
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libc_plt_and_vdso), cmocka_unit_test(variable_and_aligned_frames),
        cmocka_unit_test(openblas),          cmocka_unit_test(gmp),
        cmocka_unit_test(libcrypto),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
