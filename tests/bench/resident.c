/*
 * resident THREADS: has each thread compute, allocate and touch pages, and prints the process's
 * resident bytes while they all live.
 */
#include <pthread.h>
#include <string.h>

#include "tests/workloads/workload.h"

static pthread_barrier_t barrier;

static void use_every_source(double ms)
{
    SPIN_MS(ms)
    for (int i = 0; i < 5000; i++) {
        char *block = malloc(1000);
        KEEP(block);
        free(block);
    }
}

static void *work(void *unused)
{
    use_every_source(10);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

/* This file is exact, where the figure in `status` lags. */
static void print_resident(void)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "r");
    CHECK(file);
    for (char line[256]; fgets(line, sizeof(line), file);) {
        if (strncmp(line, "Rss:", 4) == 0)
            print_truth("resident_bytes", atof(line + 4) * 1024);
    }
    fclose(file);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    int count = atoi(argv[1]);
    pthread_barrier_init(&barrier, NULL, count + 1);
    use_every_source(500);
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, work, NULL) == 0);
    }
    pthread_barrier_wait(&barrier);
    print_resident();
    return 0;
}
