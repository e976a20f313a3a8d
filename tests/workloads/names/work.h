/* Uses about 60 ms of the thread's CPU time, in the function that expands it. */
#include <time.h>

#define WORK()                                                                            \
    do {                                                                                  \
        struct timespec start, now;                                                       \
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);                                   \
        do {                                                                              \
            for (long i = 0; i < 1000000; i++)                                            \
                __asm__ volatile("");                                                     \
            clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);                                 \
        } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < \
                 60000000);                                                               \
    } while (0)

#define NOINLINE __attribute__((noinline))
