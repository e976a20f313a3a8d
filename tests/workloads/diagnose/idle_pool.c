/* The main thread sleeps in an unrolled loop, beside workers that never get any work. */
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "workload.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;

static void *worker(void *argument)
{
    pthread_mutex_lock(&lock);
    pthread_cond_wait(&has_work, &lock); // NOLINT(*-spuriously-wake-up-functions,cert-con*)
    pthread_mutex_unlock(&lock);
    return argument;
}

static void *semaphore_worker(void *semaphore)
{
    sem_wait(semaphore);
    return NULL;
}

static NOINLINE void drain_input(void)
{
    char byte;
    while (read(STDIN_FILENO, &byte, 1) > 0)
        KEEP(&byte);
}

int main(int argc, char **argv)
{
    (void)argv;
    pthread_t thread;
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&thread, NULL, worker, NULL) == 0);
    static sem_t semaphore;
    CHECK(sem_init(&semaphore, 0, 0) == 0);
    CHECK(pthread_create(&thread, NULL, semaphore_worker, &semaphore) == 0);
    if (argc > 1)
        drain_input();
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        usleep(100000); /* the wait */
    return 0;
}
