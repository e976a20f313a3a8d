/* What only aarch64 has: return addresses in a register, and vectors of any width. */
#include <asm/sigcontext.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>

#include "harm/scenario.h"
#include "profinj.h"

static volatile sig_atomic_t signals;

static NOINLINE uint64_t leaf(uint64_t value)
{
    return value * 6364136223846793005U + 1;
}

/* These two are so short that many samples fall in a prologue or an epilogue. */
static NOINLINE uint64_t small_frame(uint64_t value)
{
    return leaf(value) + 1;
}

static NOINLINE uint64_t large_frame(uint64_t value)
{
    char buffer[5000];
    KEEP(buffer);
    return small_frame(value) + 1;
}

static NOINLINE void in_handler(int number)
{
    for (int i = 0; i < 4; i++)
        SPIN_BRIEFLY();
    void *block = malloc(number);
    KEEP(block);
    free(block);
    signals++;
}

static void signal_every(int microseconds, struct sigaction action)
{
    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    struct timeval period = {.tv_usec = microseconds};
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
}

static NOINLINE void calls(void)
{
    signal_every(4700, (struct sigaction){.sa_handler = in_handler});
    for (uint64_t value = 0; signals < 60;)
        value = large_frame(value);
    signal(SIGALRM, SIG_IGN);
    KEEP(0);
}

/* syscall() has no frame, so nothing on the stack points into this function. */
static NOINLINE void wait_in_leaf(void)
{
    int word = 0;
    syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){.tv_nsec = 200000000}); /* waits */
    KEEP(0);
}

static NOINLINE void waits(void)
{
    wait_in_leaf();
    KEEP(0);
}

static char alternate_stack[1 << 16];
static volatile int wide_frames, alternate_frames;

static void overwrite_vector(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    const unsigned char *next = ((ucontext_t *)context)->uc_mcontext.__reserved;
    for (const struct _aarch64_ctx *head; (head = (const void *)next)->size; next += head->size)
        wide_frames += head->magic == EXTRA_MAGIC;
    alternate_frames += (size_t)((char *)context - alternate_stack) < sizeof(alternate_stack);
    __asm__ volatile(".arch_extension sve; dup z31.d, 0" : : : "v31");
    signals++;
}

/* The widest vectors do not fit in a ucontext_t. A system call would discard them. */
static void keeps_wide_vectors(void)
{
    const int vector_bytes = 256;
    uint64_t sum;
    SHOW(prctl(PR_SVE_SET_VL, vector_bytes) == vector_bytes);
    CHECK(sigaltstack(&(stack_t){alternate_stack, 0, sizeof(alternate_stack)}, NULL) == 0);
    signal_every(7000, (struct sigaction){.sa_sigaction = overwrite_vector,
                                          .sa_flags = SA_SIGINFO | SA_ONSTACK});
    __asm__ volatile(".arch_extension sve; index z31.d, 1, 1;"
                     "1: ldr %w0, %1; cmp %w0, 5; b.lt 1b;"
                     "ptrue p0.d; uaddv d31, p0, z31.d; fmov %0, d31"
                     : "=&r"(sum)
                     : "Q"(signals)
                     : "v31", "p0", "cc", "memory");
    signal(SIGALRM, SIG_IGN);
    SHOW(sum);
    SHOW(wide_frames >= 4 && alternate_frames >= 5);
}

/* 25 instructions and the marks take much less than 32 counts of a slow counter. */
static void times_short_region(void)
{
    for (int i = 0; i < 1000; i++) {
        profinj_begin("short");
        __asm__ volatile(".rept 25; nop; .endr");
        profinj_end("short");
    }
}

static NOINLINE void sums_with_sve(void)
{
    static uint64_t numbers[1 << 12];
    FOR_CPU_MS(200)
    __asm__ volatile(".arch_extension sve; mov x9, 0; whilelo p0.d, x9, %1;"
                     "1: ld1d z30.d, p0/z, [%0, x9, lsl 3]; add z31.d, z31.d, z30.d;"
                     "incd x9; whilelo p0.d, x9, %1; b.mi 1b"
                     :
                     : "r"(numbers), "r"(COUNT_OF(numbers))
                     : "x9", "v30", "v31", "p0", "cc", "memory");
}

/* Under LD_BIND_NOT, each call goes through the loader's resolver. */
static NOINLINE void calls_lazily(void)
{
    FOR_CPU_MS(200)
    KEEP(getpagesize());
}

/* A PLT header as the linker makes it, with no unwind table, and a resolver that only returns. */
__asm__(".pushsection .text\n"
        "plt_header:\n"
        "    stp x16, x30, [sp, #-16]!\n"
        "    adrp x16, resolver_slot\n"
        "    ldr x17, [x16, :lo12:resolver_slot]\n"
        "    add x16, x16, :lo12:resolver_slot\n"
        "    br x17\n"
        "resolver:\n"
        "    ldp x16, x30, [sp], #16\n"
        "    ret\n"
        ".data\n"
        ".balign 8\n"
        "resolver_slot: .quad resolver\n"
        ".popsection");
void plt_header(void);

static NOINLINE void calls_plt_header(void)
{
    FOR_CPU_MS(200)
    for (int i = 0; i < 10000; i++)
        plt_header();
}

SCENARIOS(SCENARIO(calls), SCENARIO(waits), SCENARIO(keeps_wide_vectors),
          SCENARIO(times_short_region), SCENARIO(sums_with_sve), SCENARIO(calls_lazily),
          SCENARIO(calls_plt_header))
