/*
 * Programs in which `measured` has a known share of the CPU time, and which ticks alone sample
 * badly on a busy machine. The second argument is the CPU time to use, in ms.
 */
#include <sched.h>
#include <stdatomic.h>

#include "harm/scenario.h"

static _Atomic int64_t measured_ns;

/*
 * Returns the time that it ran. It does not read the CPU clock, which would change when the
 * scheduler switches. A step that took too long was preempted, and counts as the one before it.
 */
static inline __attribute__((always_inline)) int64_t run_for(int64_t wanted_ns)
{
    const int64_t longest_step_ns = 300000;
    int64_t ran_ns = 0, step_ns = 50000;
    for (int64_t last = clock_ns(CLOCK_MONOTONIC), now; ran_ns < wanted_ns; last = now) {
        SPIN_BRIEFLY();
        now = clock_ns(CLOCK_MONOTONIC);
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
    print_truth("total", (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID));
}

static NOINLINE void spin_at_barrier(int round)
{
    static _Atomic int arrivals;
    for (arrivals++; arrivals < 2 * (round + 1);)
        continue;
}

static void *work_then_spin(void *unused)
{
    for (int round = 0; round < rounds_of(4); round++) {
        measured(400000);
        spin_at_barrier(round);
    }
    return unused;
}

/* Each thread works at the start of its turn, and spins until the scheduler ends it. */
static void barrier_on_one_core(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof(one), &one) == 0);
    run_threads(2, work_then_spin);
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

SCENARIOS(SCENARIO(barrier_on_one_core), SCENARIO(uneven_loop), SCENARIO(random_phases),
          SCENARIO(reads_cpu_clock))
