/* Times a PROFINJ_BEGIN and PROFINJ_END pair, and the two clock reads that it cannot do without. */
#include <math.h>

#include "preload/include/profinj.h"
#include "tests/workloads/workload.h"

enum {
    PAIRS = 200000,
    ROUNDS = 25,
};

static NOINLINE void mark_pairs(void)
{
    for (int i = 0; i < PAIRS; i++) {
        PROFINJ_BEGIN("empty");
        PROFINJ_END("empty");
    }
}

static NOINLINE void read_clock_pairs(void)
{
    for (int i = 0; i < PAIRS; i++) {
        KEEP(__builtin_ia32_rdtsc());
        KEEP(__builtin_ia32_rdtsc());
    }
}

/* As the marks read it. Without the fences, earlier work would be counted in a region. */
static NOINLINE void read_ordered_clock_pairs(void)
{
    for (int i = 0; i < 2 * PAIRS; i++) {
        __builtin_ia32_lfence();
        KEEP(__builtin_ia32_rdtsc());
    }
}

static double ns_each(void (*pairs)(void))
{
    int64_t start = thread_cpu_ns();
    pairs();
    return (double)(thread_cpu_ns() - start) / PAIRS;
}

int main(void)
{
    double marks = INFINITY;
    double clocks = INFINITY;
    double unordered = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        marks = fmin(marks, ns_each(mark_pairs));
        clocks = fmin(clocks, ns_each(read_ordered_clock_pairs));
        unordered = fmin(unordered, ns_each(read_clock_pairs));
    }
    printf("pair_ns %.1f\nclocks_ns %.1f\nunordered_ns %.1f\n", marks, clocks, unordered);
    return 0;
}
