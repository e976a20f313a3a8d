/* Programs whose time is divided in known ways. Each prints what its own clock measured. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "harm/scenario.h"

static NOINLINE void in_user_code(double ms)
{
    SPIN_MS(ms);
}

static NOINLINE void in_kernel(int zero, double ms)
{
    static char buffer[4 << 20];
    FOR_CPU_MS(ms)
    CHECK(read(zero, buffer, sizeof(buffer)) > 0);
}

static void half_kernel(void)
{
    int zero = open("/dev/zero", O_RDONLY);
    int64_t kernel_ns = 0;
    for (int i = 0; i < 4; i++) {
        in_user_code(150);
        int64_t before = thread_cpu_ns();
        in_kernel(zero, 150);
        kernel_ns += thread_cpu_ns() - before;
    }
    print_truth("in_kernel", (double)kernel_ns);
    print_truth("total", (double)thread_cpu_ns());
}

static NOINLINE void briefly_in_user_code(long steps)
{
    for (long step = 0; step < steps; step++)
        KEEP(step);
}

/* It changes sides many times in a tick. */
static void mixed_with_kernel(void)
{
    static char buffer[1 << 16];
    int source = open("/dev/urandom", O_RDONLY);
    int64_t user_ns = 0;
    for (int64_t before; (before = thread_cpu_ns()) < 5000000000;) {
        briefly_in_user_code(100000 + random() % 500000);
        user_ns += thread_cpu_ns() - before;
        CHECK(read(source, buffer, sizeof(buffer)) > 0);
    }
    print_truth("user", (double)user_ns);
    print_truth("total", (double)thread_cpu_ns());
}

static _Atomic int64_t brief_ns;

static NOINLINE void *live_briefly(void *unused)
{
    SPIN_MS(0.5);
    brief_ns += thread_cpu_ns();
    return unused;
}

static void brief_threads(void)
{
    for (int i = 0; i < 1000; i++)
        run_threads(2, live_briefly);
    print_truth("live_briefly", (double)brief_ns);
}

static NOINLINE void *block_and_spin(void *index)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_setname_np(pthread_self(), index ? "second" : "first");
    in_user_code(index ? 300 : 100);
    print_truth(index ? "second" : "first", (double)thread_cpu_ns());
    return NULL;
}

static void unequal_threads(void)
{
    run_threads(2, block_and_spin);
}

/*
 * Returns the time that it ran, which it tells without the CPU clock: on a busy core, a phase that
 * read that and was shorter than a tick would always run between two.
 */
static inline __attribute__((always_inline)) int64_t run_for(int64_t wanted_ns)
{
    const int64_t longest_step_ns = 300000;
    int64_t ran_ns = 0;
    for (int64_t last = clock_ns(CLOCK_MONOTONIC), now; ran_ns < wanted_ns; last = now) {
        SPIN_BRIEFLY();
        now = clock_ns(CLOCK_MONOTONIC);
        ran_ns += now - last < longest_step_ns ? now - last : longest_step_ns / 4;
    }
    return ran_ns;
}

static NOINLINE int64_t long_phase(void)
{
    return run_for(7510000);
}

static NOINLINE int64_t short_phase(void)
{
    return run_for(2510000);
}

/* Its period is within 1% of that of a profiler at 100 Hz. */
static void periodic(void)
{
    int64_t long_ns = 0, short_ns = 0;
    for (int i = 0; i < 200; i++) {
        long_ns += long_phase();
        short_ns += short_phase();
    }
    print_truth("long_phase", (double)long_ns);
    print_truth("total", (double)(long_ns + short_ns));
}

/* The kernel's ticks come at the multiples of their length. This sleeps through each. */
static NOINLINE void dodge_ticks(double ms)
{
    struct timespec length;
    clock_getres(CLOCK_MONOTONIC_COARSE, &length);
    int64_t tick = length.tv_nsec;
    for (int64_t end = thread_cpu_ns() + (int64_t)(ms * 1e6); thread_cpu_ns() < end;) {
        int64_t start = (clock_ns(CLOCK_MONOTONIC) / tick + 1) * tick + tick / 16;
        struct timespec wake = {start / 1000000000, start % 1000000000};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &wake, NULL);
        while (clock_ns(CLOCK_MONOTONIC) < start + tick * 3 / 4)
            continue;
    }
}

/* The ticks that meet the middle part show how many were missed before it. */
static void between_ticks(void)
{
    dodge_ticks(150);
    in_user_code(40);
    dodge_ticks(600);
    print_truth("total", (double)thread_cpu_ns());
}

static NOINLINE void touch_pages(size_t count)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    char *pages = sbrk((intptr_t)count * 4096);
    CHECK(pages != (char *)-1);
    for (size_t i = 0; i < count; i++)
        pages[i * 4096] = 1;
    KEEP(pages);
}

static void print_totals(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    print_truth("total", (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    print_truth("faults", (double)(usage.ru_minflt + usage.ru_majflt));
}

/* The kernel's totals go on across an exec. */
static void replaces_itself(void)
{
    touch_pages(4000);
    in_user_code(100);
    if (!arguments[2])
        execl(arguments[0], arguments[0], arguments[1], "again", NULL);
    print_totals();
}

/* Each thread must wait once at the barrier that it is given. */
static void start_one_by_one(int count, void *(*routine)(void *))
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    for (int i = 0; i < count; i++) {
        CHECK(pthread_create(&(pthread_t){0}, NULL, routine, &barrier) == 0);
        pthread_barrier_wait(&barrier);
    }
}

static void *stay(void *barrier)
{
    pthread_barrier_wait(barrier);
    pause();
    return NULL;
}

static void *work_and_stay(void *barrier)
{
    in_user_code(10);
    touch_pages(200);
    return stay(barrier);
}

/* As a pool's threads do, these are still there at the exit. */
static void leaves_threads_behind(void)
{
    start_one_by_one(30, work_and_stay);
    print_totals();
}

/* What the library does at the exit grows with these threads. */
static void ends_beside_idle_threads(void)
{
    start_one_by_one(400, stay);
    in_user_code(60);
    print_totals();
}

/* And with these mappings, whose resident pages it counts. */
static void ends_with_many_mappings(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (int i = 0; i < 10000; i++) {
        char *pages =
            mmap(NULL, 1 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK(pages != MAP_FAILED);
        pages[0] = 1;
    }
    in_user_code(60);
    print_totals();
}

SCENARIOS(SCENARIO(half_kernel), SCENARIO(mixed_with_kernel), SCENARIO(brief_threads),
          SCENARIO(unequal_threads), SCENARIO(periodic), SCENARIO(between_ticks),
          SCENARIO(replaces_itself), SCENARIO(leaves_threads_behind),
          SCENARIO(ends_beside_idle_threads), SCENARIO(ends_with_many_mappings))
