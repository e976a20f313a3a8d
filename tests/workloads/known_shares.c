/*
 * Programs in which `measured` has a known share of the CPU time. On a busy machine, ticks alone
 * sample all but `random_phases` badly. The second argument is the CPU time to use, in ms.
 */
#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "harm/scenario.h"

static _Atomic int64_t measured_ns;

/* Past libc, so that measuring the truth gives the library no sign that the program uses a clock.
 */
static inline __attribute__((always_inline)) int64_t unseen_time_ns(void)
{
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

/*
 * Returns the time that it ran. It does not read the CPU clock, which would change when the
 * scheduler switches. A step that took too long was preempted, and counts as the one before it.
 */
static inline __attribute__((always_inline)) int64_t run_for(int64_t wanted_ns)
{
    const int64_t longest_step_ns = 300000;
    int64_t ran_ns = 0, step_ns = 50000;
    for (int64_t last = unseen_time_ns(), now; ran_ns < wanted_ns; last = now) {
        SPIN_BRIEFLY();
        now = unseen_time_ns();
        step_ns = now - last < longest_step_ns ? now - last : step_ns;
        ran_ns += step_ns;
    }
    return ran_ns;
}

static NOINLINE void measured(int64_t ns)
{
    measured_ns += run_for(ns);
}

static NOINLINE void other(int64_t ns)
{
    KEEP(run_for(ns));
}

/* Rounds that take about `round_ms` of CPU time each. */
static int rounds_of(int round_ms)
{
    return (int)strtol(arguments[2], NULL, 10) / round_ms;
}

static void print_share(void)
{
    print_truth("measured", (double)measured_ns);
    struct rusage children;
    CHECK(getrusage(RUSAGE_CHILDREN, &children) == 0);
    double child_ns = 1e9 * (double)(children.ru_utime.tv_sec + children.ru_stime.tv_sec) +
                      1e3 * (double)(children.ru_utime.tv_usec + children.ru_stime.tv_usec);
    print_truth("total", (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID) + child_ns);
}

static void keep_to_one_core(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);
}

/* The other arguments stay in their registers, as the leftovers of real work do. */
static NOINLINE void spin_at_barrier(_Atomic int *arrivals, int round, long a, long b, long c,
                                     long d)
{
    for (++*arrivals; *arrivals < 2 * (round + 1);)
        continue;
    __asm__ volatile("" : : "r"(a), "r"(b), "r"(c), "r"(d));
}

static void work_and_meet(void (*work)(int64_t), _Atomic int *arrivals)
{
    for (int round = 0; round < rounds_of(4); round++) {
        work(400000);
        spin_at_barrier(arrivals, round, 3 * round, 5 * round, 7 * round, 9 * round);
    }
}

static void *work_then_spin(void *unused)
{
    static _Atomic int arrivals;
    work_and_meet(measured, &arrivals);
    return unused;
}

/* Each thread works at the start of its turn, and spins until the scheduler ends it. */
static void barrier_on_one_core(void)
{
    keep_to_one_core();
    run_threads(2, work_then_spin);
    print_share();
}

static void *work_apart(void *index)
{
    static _Atomic int arrivals;
    cpu_set_t cores;
    CHECK(sched_getaffinity(0, sizeof(cores), &cores) == 0);
    for (int core = 0, seen = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &cores) && seen++ != (intptr_t)index)
            CPU_CLR(core, &cores);
    CHECK(CPU_COUNT(&cores) == 0 || sched_setaffinity(0, sizeof(cores), &cores) == 0);
    for (int round = 0; round < rounds_of(6); round++) {
        (index ? measured : other)(index ? 2500000 : 100000);
        spin_at_barrier(&arrivals, round, 0, 0, 0, 0);
    }
    return NULL;
}

/* If only the first core is busy, the thread that has the second to itself is the one to miss. */
static void waits_for_preempted_peer(void)
{
    run_threads(2, work_apart);
    print_share();
}

static void barrier_in_shared_memory(void)
{
    keep_to_one_core();
    _Atomic int *arrivals =
        mmap(NULL, sizeof(*arrivals), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(arrivals != MAP_FAILED);
    pid_t child = fork();
    work_and_meet(child ? measured : other, arrivals);
    if (child == 0)
        exit(0);
    CHECK(wait_for(child) == 0);
    print_share();
}

/* Two processes pass a byte back and forth, and never block. */
static void polls_a_pipe(void)
{
    keep_to_one_core();
    int pipes[2][2];
    CHECK(pipe2(pipes[0], O_NONBLOCK) == 0 && pipe2(pipes[1], O_NONBLOCK) == 0);
    pid_t child = fork();
    for (int round = 0; round < rounds_of(4); round++) {
        (child ? measured : other)(400000);
        char byte = 0;
        CHECK(write(pipes[!child][1], &byte, 1) == 1);
        while (read(pipes[!!child][0], &byte, 1) != 1)
            continue;
    }
    if (child == 0)
        exit(0);
    CHECK(wait_for(child) == 0);
    print_share();
}

static pthread_barrier_t sleeping_barrier;

/* As in OpenMP, a thread that is early spins for a while before it sleeps. */
static void *work_unevenly(void *index)
{
    static _Atomic int arrivals;
    for (int round = 0; round < rounds_of(11); round++) {
        (index ? other : measured)(index ? 7000000 : 2300000);
        arrivals++;
        for (int spins = 0; spins < 40 && arrivals < 2 * (round + 1); spins++)
            SPIN_BRIEFLY();
        pthread_barrier_wait(&sleeping_barrier);
    }
    return NULL;
}

static void uneven_loop(void)
{
    pthread_barrier_init(&sleeping_barrier, NULL, 2);
    run_threads(2, work_unevenly);
    print_share();
}

static void random_phases(void)
{
    srandom(getpid());
    for (int round = 0; round < rounds_of(3); round++) {
        measured(random() % 2000000);
        other(random() % 4000000);
    }
    print_share();
}

/* On a busy core, reading the CPU clock ends a thread's turn. */
static void reads_cpu_clock(void)
{
    for (int round = 0; round < rounds_of(5); round++) {
        KEEP(thread_cpu_ns());
        measured(1500000);
        other(3500000);
    }
    print_share();
}

static void yields(void)
{
    for (int round = 0; round < rounds_of(5); round++) {
        sched_yield();
        measured(1500000);
        other(3500000);
    }
    print_share();
}

/* On a busy core, each turn starts at a tick and ends before the next. */
static void yields_before_each_tick(void)
{
    for (int round = 0; round < rounds_of(2); round++) {
        sched_yield();
        measured(500000);
        other(1000000);
    }
    print_share();
}

/* On a busy core, waking another process ends a thread's turn too. */
static void feeds_a_pipe(void)
{
    keep_to_one_core();
    int ends[2];
    char byte = 0;
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    close(ends[child == 0]);
    while (child == 0 && read(ends[0], &byte, 1) == 1)
        continue;
    if (child == 0)
        exit(0);
    for (int round = 0; round < rounds_of(6); round++) {
        CHECK(write(ends[1], &byte, 1) == 1);
        measured(1500000);
        other(4500000);
    }
    close(ends[1]);
    CHECK(wait_for(child) == 0);
    print_share();
}

/* A server and its client, whose turns are far shorter than a tick. */
static void serves_requests(void)
{
    int requests[2], replies[2];
    char byte = 0;
    CHECK(pipe(requests) == 0 && pipe(replies) == 0);
    pid_t child = fork();
    for (int round = 0; round < 4 * rounds_of(1); round++) {
        if (child == 0) {
            other(1);
            CHECK(write(requests[1], &byte, 1) == 1 && read(replies[0], &byte, 1) == 1);
            continue;
        }
        CHECK(read(requests[0], &byte, 1) == 1);
        measured(1);
        other(random() % 150000);
        CHECK(write(replies[1], &byte, 1) == 1);
    }
    if (child == 0)
        exit(0);
    CHECK(wait_for(child) == 0);
    print_share();
}

/* A timer that falls due while the thread is off the CPU is served at the start of its turn. */
static void follows_the_clock(void)
{
    int64_t due_ns = 0;
    for (int round = 0; round < 10 * rounds_of(1); round++) {
        int64_t now = clock_ns(CLOCK_MONOTONIC);
        if (now >= due_ns) {
            due_ns = now + 4000000 + random() % 3000000;
            measured(800000);
            round += 8;
        }
        other(75000);
    }
    print_share();
}

SCENARIOS(SCENARIO(barrier_on_one_core), SCENARIO(barrier_in_shared_memory),
          SCENARIO(waits_for_preempted_peer), SCENARIO(polls_a_pipe), SCENARIO(uneven_loop),
          SCENARIO(random_phases), SCENARIO(reads_cpu_clock), SCENARIO(yields),
          SCENARIO(yields_before_each_tick), SCENARIO(serves_requests), SCENARIO(feeds_a_pipe),
          SCENARIO(follows_the_clock))
