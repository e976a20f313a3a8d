/* What the workloads share: their own clocks, and work of a known length. For C and C++. */
#ifndef PROFINJ_TESTS_WORKLOAD_H
#define PROFINJ_TESTS_WORKLOAD_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* Keeps a function whole, under its own name. */
#if __has_attribute(noipa)
#define NOINLINE __attribute__((noipa))
#else
#define NOINLINE __attribute__((noinline))
#endif

/* Makes the compiler compute a value; after a call, it also prevents a tail call. */
#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")

#define CHECK(condition)                                                            \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                                \
        }                                                                           \
    } while (0)

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static inline int64_t thread_cpu_ns(void)
{
    return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

struct cpu_budget {
    clockid_t clock;
    int64_t cpu_end;
    int64_t next_look;
};

/*
 * It looks at the CPU clock only when the time could be up. Each look lets the scheduler end the
 * thread's slice, and on a busy machine the thread would then run between the kernel's ticks.
 */
static inline int cpu_budget_lasts(struct cpu_budget *budget)
{
    int64_t now = clock_ns(CLOCK_MONOTONIC);
    if (now < budget->next_look)
        return 1;
    budget->next_look = now + budget->cpu_end - clock_ns(budget->clock);
    return budget->next_look > now;
}

static inline struct cpu_budget cpu_budget_of(clockid_t clock, double ms)
{
    struct cpu_budget budget = {clock, clock_ns(clock) + (int64_t)(ms * 1e6), 0};
    return budget;
}

/* Repeats for this much of the thread's CPU time. */
#define FOR_CPU_MS(ms)                                                              \
    for (struct cpu_budget cpu_budget = cpu_budget_of(CLOCK_THREAD_CPUTIME_ID, ms); \
         cpu_budget_lasts(&cpu_budget);)

/* About 50 us of user code, all on the line where it stands. It reads no clock. */
#define SPIN_BRIEFLY()                                                             \
    for (uint64_t spin_step = 0, spin_value = 1; spin_step < 50000; spin_step++) { \
        spin_value = spin_value * 6364136223846793005ULL + 1;                      \
        __asm__ volatile("" : "+r"(spin_value));                                   \
    }

/* The same for this much CPU time. A loop of short ones would read the CPU clock too often. */
#define SPIN_MS(ms) FOR_CPU_MS(ms) SPIN_BRIEFLY()

/* When the profiled run began, on CLOCK_MONOTONIC: the second field of PROFINJ_ORIGIN. */
static inline int64_t run_origin_ns(void)
{
    const char *origin = getenv("PROFINJ_ORIGIN");
    CHECK(origin && strchr(origin, ':'));
    return strtoll(strchr(origin, ':') + 1, NULL, 10);
}

/* Prints a measurement for the test to compare with. */
static inline void print_truth(const char *name, double value)
{
    printf("%s %.0f\n", name, value);
}

#endif
