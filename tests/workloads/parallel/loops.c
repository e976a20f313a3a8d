/*
 * loops SHAPE ROUNDS: an OpenMP loop whose iterations cost what SHAPE says. Prints the CPU time
 * that each thread spent on iterations, in ns.
 */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    ITEMS = 64,
    ITEM_NS = 500000,
    MAX_THREADS = 16,
};

static long busy_ns[MAX_THREADS];
static long costs[ITEMS];

static long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

__attribute__((noinline)) static long work(long ns)
{
    long start = cpu_ns();
    while (cpu_ns() - start < ns)
        for (volatile int i = 0; i < 20000; i++)
            continue;
    return cpu_ns() - start;
}

__attribute__((noinline)) static void sweep(void)
{
#pragma omp parallel for schedule(static) /* sweep */
    for (int i = 0; i < ITEMS; i++)
        busy_ns[omp_get_thread_num()] += work(costs[i]);
}

__attribute__((noinline)) static void prepare(void)
{
    busy_ns[0] += work(2L * ITEMS * ITEM_NS);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const char *shape = argv[1];
    for (int i = 0; i < ITEMS; i++) {
        costs[i] = ITEM_NS;
        if (strcmp(shape, "triangle") == 0)
            costs[i] = 2L * ITEM_NS * i / ITEMS;
        if (strcmp(shape, "front") == 0)
            costs[i] = i < ITEMS / 8 ? 6 * ITEM_NS : ITEM_NS / 4;
        if (strcmp(shape, "spike") == 0)
            costs[i] = i == ITEMS - 1 ? ITEMS * ITEM_NS / 2 : ITEM_NS / 2;
    }
    for (int round = atoi(argv[2]); round > 0; round--) {
        if (strcmp(shape, "serial") == 0)
            prepare();
        sweep();
    }
    for (int i = 0; i < omp_get_max_threads(); i++)
        printf("%ld\n", busy_ns[i]);
    return 0;
}
