/* Programs with little stack, stacks of their own, and unwind tables that lie. */
#include <alloca.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "scenario.h"

/* The least that the kernel accepts. */
#ifdef __aarch64__
#define MIN_SIGNAL_STACK 5120
#else
#define MIN_SIGNAL_STACK 2048
#endif

enum {
    PAGE = 4096,
    CANARY = 0x5a,
};

/* Memory with an inaccessible page on each side. */
static char *map_guarded(size_t size)
{
    char *memory = mmap(NULL, size + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(memory != MAP_FAILED && mprotect(memory + PAGE, size, PROT_READ | PROT_WRITE) == 0);
    return memory + PAGE;
}

static char *small_stack;

static NOINLINE void work_with_one_kilobyte(void)
{
    char *rest = alloca((char *)__builtin_frame_address(0) - small_stack - 1024);
    KEEP(rest);
    work();
    KEEP(rest);
}

static void *use_up_stack(void *unused)
{
    /* The thread's first allocation sets up an arena, which needs more. */
    void *first = malloc(1);
    KEEP(first);
    free(first);
    work_with_one_kilobyte();
    return unused;
}

static void has_little_stack(void)
{
    const size_t size = 16 * PAGE;
    pthread_attr_t attributes;
    pthread_t thread;
    small_stack = map_guarded(size);
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, small_stack, size);
    CHECK(pthread_create(&thread, &attributes, use_up_stack, NULL) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static stack_t own_stack;

static void show_stack(void)
{
    stack_t seen;
    char *here = __builtin_frame_address(0);
    CHECK(sigaltstack(NULL, &seen) == 0);
    SHOW(seen.ss_flags);
    SHOW(seen.ss_sp == own_stack.ss_sp && seen.ss_size == own_stack.ss_size);
    SHOW((size_t)(here - (char *)own_stack.ss_sp) < own_stack.ss_size);
}

static void set_own_stack(size_t size)
{
    own_stack = (stack_t){.ss_sp = memset(map_guarded(size), CANARY, size), .ss_size = size};
    CHECK(sigaltstack(&own_stack, NULL) == 0);
}

static void handle(int number, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    CHECK(sigaction(number, &action, NULL) == 0);
}

static void work_and_show_stack(int number)
{
    (void)number;
    work();
    show_stack();
}

static void has_alternate_stack(void)
{
    show_stack();
    set_own_stack(16 * PAGE);
    show_stack();
    const int numbers[] = {SIGUSR1, SIGPROF};
    for (size_t i = 0; i < 2 * COUNT_OF(numbers); i++) {
        handle(numbers[i / 2], work_and_show_stack, i % 2 ? SA_ONSTACK : 0);
        CHECK(raise(numbers[i / 2]) == 0);
    }
    SHOW(sigaltstack(&(stack_t){.ss_sp = own_stack.ss_sp, .ss_size = 100}, NULL) ? errno : 0);
    SHOW(sigaltstack(&(stack_t){.ss_flags = 77}, NULL) ? errno : 0);
}

static void has_tiny_alternate_stack(void)
{
    set_own_stack(MIN_SIGNAL_STACK);
    work();
    size_t touched = 0;
    for (size_t i = 0; i < own_stack.ss_size; i++)
        touched += ((char *)own_stack.ss_sp)[i] != CANARY;
    SHOW(touched);
}

static sigjmp_buf recovery;

static void recover(int number)
{
    show_stack();
    siglongjmp(recovery, number);
}

static NOINLINE int recurse(int depth)
{
    char padding[500];
    KEEP(padding);
    int result = depth < 0 ? 0 : recurse(depth + 1);
    KEEP(result);
    return result;
}

static void recovers_from_overflow(void)
{
    struct sigaction old;
    CHECK(sigaction(SIGSEGV, NULL, &old) == 0);
    SHOW(old.sa_handler == SIG_DFL);
    set_own_stack(16 * PAGE);
    handle(SIGSEGV, recover, SA_ONSTACK);
    for (volatile int i = 0; i < 2; i++) {
        if (!sigsetjmp(recovery, 1))
            recurse(0);
    }
    work();
}

/* What _FORTIFY_SOURCE makes of siglongjmp. */
_Noreturn void checked_jump(sigjmp_buf target, int value) __asm__("__longjmp_chk");

static void recover_checked(int number)
{
    checked_jump(recovery, number);
}

static NOINLINE void raise_and_recover(void)
{
    if (!sigsetjmp(recovery, 1))
        raise(SIGUSR1);
}

static void jumps_down_from_alternate_stack(void)
{
    char memory[16 * PAGE];
    CHECK(sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof(memory)}, NULL) == 0);
    handle(SIGUSR1, recover_checked, SA_ONSTACK);
    raise_and_recover();
    work();
}

static void recover_quietly(int number)
{
    siglongjmp(recovery, number);
}

static void jumps_out_of_hooks(void)
{
    handle(SIGALRM, recover_quietly, 0);
    for (volatile int i = 0; i < 100; i++) {
        if (sigsetjmp(recovery, 1))
            continue;
        ualarm(200, 0);
        for (;;)
            munmap(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), PAGE);
    }
    work();
}

static ucontext_t scheduler;
static ucontext_t coroutine;

static void run_coroutine(void)
{
    work();
    for (;;) {
        void *block = malloc(5000);
        KEEP(block);
        swapcontext(&coroutine, &scheduler);
        free(block);
    }
}

static void switches_coroutines(void)
{
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack = (stack_t){.ss_sp = map_guarded(2 * PAGE), .ss_size = 2 * PAGE};
    makecontext(&coroutine, run_coroutine, 0);
    FOR_CPU_MS(120)
    swapcontext(&scheduler, &coroutine);
}

enum {
    DEEP_STEPS = 100000000
};

/* Its end is a number of steps: one in CPU time would be reached by the library's work alone. */
static NOINLINE void count_at_depth(int depth, int steps)
{
    char padding[600];
    KEEP(padding);
    if (depth > 0)
        count_at_depth(depth - 1, steps);
    for (volatile int i = 0; depth == 0 && i < steps; i++) {
    }
    KEEP(padding);
}

static void run_deep_coroutine(void)
{
    count_at_depth(10000, DEEP_STEPS);
}

/* 3 s, or on an emulated processor twice what the steps take on a shallow stack. */
static int64_t deep_limit_ns(void)
{
    const int part = 100;
    int64_t start = thread_cpu_ns();
    count_at_depth(0, DEEP_STEPS / part);
    int64_t twice = (thread_cpu_ns() - start) * part * 2, least = INT64_C(3000000000);
    return twice > least ? twice : least;
}

/* A walk of this stack takes longer than the time between two samples. */
static void runs_deep_in_coroutine(void)
{
    const size_t size = 8 << 20;
    work();
    CHECK(getcontext(&coroutine) == 0);
    coroutine.uc_stack =
        (stack_t){.ss_sp = memset(map_guarded(size), CANARY, size), .ss_size = size};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, run_deep_coroutine, 0);
    swapcontext(&scheduler, &coroutine);
    SHOW(thread_cpu_ns() < deep_limit_ns());
}

static jmp_buf landing;

static NOINLINE void descend_and_jump(int depth)
{
    void *block = malloc(1000);
    KEEP(block);
    free(block);
    if (depth == 0)
        longjmp(landing, 1);
    if (depth > 0)
        descend_and_jump(depth - 1);
    KEEP(depth);
}

static void jumps_out(void)
{
    static int64_t end;
    end = thread_cpu_ns() + 60000000;
    setjmp(landing);
    if (thread_cpu_ns() < end)
        descend_and_jump(20);
    work();
}

/* Each calls its first argument, and claims that its frame hangs from its second. */
void call_with_false_table(void (*function)(void), uintptr_t frame);
void call_with_false_expression(void (*function)(void), uintptr_t frame);
void call_without_table(void (*function)(void), uintptr_t frame);
#ifdef __aarch64__
#define BEFORE_LIE "stp x29, x30, [sp, -16]!; mov x29, x1"
#define AFTER_LIE "blr x0; ldp x29, x30, [sp], 16; ret"
#define FP "29"
#define SAVED_PC "; .cfi_offset 30, -8; .cfi_offset 29, -16"
#define RETURN_OFFSET 12
#else
#define BEFORE_LIE "push %rbp; mov %rsi, %rbp"
#define AFTER_LIE "call *%rdi; pop %rbp; ret"
#define FP "6"
#define SAVED_PC ""
#define RETURN_OFFSET 6
#endif
#define LIAR(name, begin, lie, end)                                                   \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" begin \
            "\n" BEFORE_LIE "\n" lie "\n" AFTER_LIE "\n" end "\n")
LIAR(call_with_false_table, ".cfi_startproc", ".cfi_def_cfa " FP ", 16" SAVED_PC, ".cfi_endproc");
/* DW_CFA_def_cfa_expression: the frame pointer, dereferenced. */
LIAR(call_with_false_expression, ".cfi_startproc",
     ".cfi_escape 0x0f, 3, 0x70 + " FP ", 0, 0x06" SAVED_PC, ".cfi_endproc");
LIAR(call_without_table, "", "", "");

static void work_briefly(void)
{
    void *block = malloc(1 << 20);
    KEEP(block);
    SPIN_MS(5);
    free(block);
}

static void has_false_tables(void)
{
    static uintptr_t loop[4];
    loop[0] = (uintptr_t)loop;
    loop[1] = (uintptr_t)call_with_false_table + RETURN_OFFSET;
    char *guard = map_guarded(PAGE) + PAGE;
    const uintptr_t frames[] = {
        0, 8, (uintptr_t)guard, (uintptr_t)guard - 12, (uintptr_t)loop, UINTPTR_MAX - 8, 1UL << 47,
    };
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        call_with_false_table(work_briefly, frames[i]);
        call_with_false_expression(work_briefly, frames[i]);
        call_without_table(work_briefly, frames[i]);
    }
    call_with_false_table(work, (uintptr_t)guard);
}

SCENARIOS(SCENARIO(has_little_stack), SCENARIO(has_alternate_stack),
          SCENARIO(has_tiny_alternate_stack), SCENARIO(recovers_from_overflow),
          SCENARIO(switches_coroutines), SCENARIO(runs_deep_in_coroutine), SCENARIO(jumps_out),
          SCENARIO(jumps_down_from_alternate_stack), SCENARIO(jumps_out_of_hooks),
          SCENARIO(has_false_tables))
