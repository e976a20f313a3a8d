/* What the workloads share: their own clocks, and work of a known length. For C and C++. */
#ifndef PROFINJ_TESTS_WORKLOAD_H
#define PROFINJ_TESTS_WORKLOAD_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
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
    budget->next_look = now + budget->cpu_end - thread_cpu_ns();
    return budget->next_look > now;
}

/* Repeats for this much of the thread's CPU time. */
#define FOR_CPU_MS(ms)                                                              \
    for (struct cpu_budget cpu_budget = {thread_cpu_ns() + (int64_t)((ms)*1e6), 0}; \
         cpu_budget_lasts(&cpu_budget);)

/* Uses this much CPU time in user code, all on the line where it stands. */
#define SPIN_MS(ms)                                                                \
    FOR_CPU_MS(ms)                                                                 \
    for (uint64_t spin_step = 0, spin_value = 1; spin_step < 50000; spin_step++) { \
        spin_value = spin_value * 6364136223846793005ULL + 1;                      \
        __asm__ volatile("" : "+r"(spin_value));                                   \
    }

/* Prints a measurement for the test to compare with. */
static inline void print_truth(const char *name, double value)
{
    printf("%s %.0f\n", name, value);
}

#endif
