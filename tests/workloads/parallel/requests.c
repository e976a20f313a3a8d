/*
 * One request in 200 is slow: it computes, sleeps and allocates in `rehash`. A second thread waits
 * for work that never comes.
 */
#include <poll.h>
#include <profinj.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void *volatile block;

static long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(long ns)
{
    for (long start = cpu_ns(); cpu_ns() - start < ns;)
        for (volatile int i = 0; i < 20000; i++)
            continue;
}

__attribute__((noinline)) static void parse(void)
{
    free(block = malloc(1000));
    spin(200000);
}

__attribute__((noinline)) static void rehash(void)
{
    free(block = malloc(1 << 20));
    spin(60000000);
    usleep(500000);
    block = NULL;
}

static void *await_work(void *unused)
{
    for (;;)
        poll(NULL, 0, -1);
    return unused;
}

int main(void)
{
    pthread_t worker;
    pthread_create(&worker, NULL, await_work, NULL);
    for (int i = 1; i <= 800; i++) {
        PROFINJ_BEGIN("request");
        parse();
        if (i % 200 == 0)
            rehash();
        PROFINJ_END("request");
    }
    return 0;
}
