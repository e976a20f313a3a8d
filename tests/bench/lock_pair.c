/* Times an uncontended lock and unlock, in a process that has had a second thread. */
#include <math.h>
#include <pthread.h>

#include "tests/workloads/workload.h"

enum {
    PAIRS = 200000,
    ROUNDS = 50,
};

static void *do_nothing(void *unused)
{
    return unused;
}

int main(void)
{
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, do_nothing, NULL) == 0 && pthread_join(thread, NULL) == 0);
    double best = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        int64_t start = thread_cpu_ns();
        for (int i = 0; i < PAIRS; i++) {
            pthread_mutex_lock(&mutex);
            pthread_mutex_unlock(&mutex);
        }
        best = fmin(best, (double)(thread_cpu_ns() - start) / PAIRS);
    }
    printf("pair_ns %.1f\n", best);
    return 0;
}
