/*
 * call_graph MS [FACTOR]: a known call graph. One unit of work spins for MS and allocates 1000
 * bytes. FACTOR multiplies the work of `variable`.
 */
#include <pthread.h>

#include "workload.h"

static double unit_ms;

#define WORK(units)                          \
    do {                                     \
        void *block = malloc((units)*1000L); \
        KEEP(block);                         \
        free(block);                         \
        SPIN_MS((units)*unit_ms)             \
    } while (0)

static NOINLINE void shared(int units)
{
    WORK(units); /* shared works */
}

static NOINLINE void left(void)
{
    shared(30); /* left calls shared */
    KEEP(0);
}

static NOINLINE void right(void) /* right begins */
{
    shared(4); /* right calls shared first */
    KEEP(1);
    KEEP(2);
    KEEP(3);
    KEEP(4);
    KEEP(5); /* cold */
    KEEP(6);
    KEEP(7);
    KEEP(8);
    KEEP(9);
    shared(6); /* right calls shared again */
    WORK(15);  /* right works */
}

static NOINLINE void descend(int depth)
{
    if (depth > 0)
        descend(depth - 1); /* descend recurses */
    else
        WORK(7);
    KEEP(depth);
}

static void pong(int depth);

static NOINLINE void ping(int depth)
{
    if (depth > 0)
        pong(depth - 1);
    else
        WORK(5);
    KEEP(depth);
}

static NOINLINE void pong(int depth)
{
    ping(depth);
    KEEP(depth);
}

static inline __attribute__((always_inline)) void inlined(void)
{
    WORK(3); /* inlined works */
}

static NOINLINE void variable(int factor)
{
    WORK(20 * factor); /* variable works */
}

static NOINLINE void *worker(void *unused)
{
    WORK(10);
    return unused;
}

static NOINLINE void start_worker(void)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, worker, NULL) == 0); /* creates the thread */
    pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
    unit_ms = atof(argv[1]);
    left();  /* main calls left */
    right(); /* main calls right */
    descend(100);
    ping(50);
    inlined();
    variable(argc > 2 ? atoi(argv[2]) : 1);
    start_worker();
    return 0;
}
