#include "analyzer/base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    MAX_THREADS = 8
};

struct jobs {
    size_t count;
    void (*job)(void *context, size_t number);
    void *context;
    atomic_size_t next;
};

static void *work(void *argument)
{
    struct jobs *jobs = argument;
    for (size_t number; (number = jobs->next++) < jobs->count;)
        jobs->job(jobs->context, number);
    return NULL;
}

size_t parallel_cores(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}

void parallel_run(size_t count, void (*job)(void *context, size_t number), void *context)
{
    struct jobs jobs = {.count = count, .job = job, .context = context};
    size_t cores = parallel_cores();
    pthread_t threads[MAX_THREADS];
    size_t started = 0;
    while (started + 1 < cores && started + 1 < count && started + 1 < MAX_THREADS &&
           pthread_create(&threads[started], NULL, work, &jobs) == 0)
        started++;
    work(&jobs);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}
