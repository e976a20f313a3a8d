/*
 * Waits in several ways, and prints how long each took:
 * waits MS [fork | leave | idle | short | shared].
 */
#include <alloca.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

enum {
    IDLE_THREADS = 1000,
    SHORT_THREADS = 400,
};

static int length_ms;
static int silent_pipe[2];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static NOINLINE void in_sleep(void)
{
    CHECK(usleep(length_ms * 1000) == 0);
}

static NOINLINE void in_poll(void)
{
    CHECK(poll(&(struct pollfd){silent_pipe[0], POLLIN, 0}, 1, length_ms) == 0);
}

static void *hold_lock(void *barrier)
{
    pthread_mutex_lock(&lock);
    pthread_barrier_wait(barrier);
    CHECK(usleep(length_ms * 1000) == 0);
    pthread_mutex_unlock(&lock);
    return NULL;
}

static NOINLINE void in_lock(void)
{
    pthread_t holder;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    CHECK(pthread_create(&holder, NULL, hold_lock, &barrier) == 0);
    pthread_barrier_wait(&barrier);
    CHECK(pthread_mutex_lock(&lock) == 0 && pthread_mutex_unlock(&lock) == 0);
    CHECK(pthread_join(holder, NULL) == 0);
}

static NOINLINE void in_computation(void)
{
    for (int64_t end = clock_ns(CLOCK_MONOTONIC) + length_ms * 1000000L;
         clock_ns(CLOCK_MONOTONIC) < end;)
        SPIN_BRIEFLY();
}

/* Its frame hangs from rbp in any build, and is full of stale return addresses. */
static NOINLINE void poll_over_buffer(void)
{
    char *buffer = alloca(length_ms * 4);
    KEEP(buffer);
    CHECK(poll(NULL, 0, length_ms) == 0);
}

static NOINLINE void in_variable_frame(void)
{
    KEEP(clock_ns(CLOCK_MONOTONIC));
    poll_over_buffer();
    KEEP(0);
}

static NOINLINE void time_it(const char *name, void (*function)(void))
{
    int64_t start = clock_ns(CLOCK_MONOTONIC);
    function();
    int64_t elapsed = clock_ns(CLOCK_MONOTONIC) - start;
    print_truth(name, (double)elapsed);
}

#define TIME(function) time_it(#function, function)

static void *wait_for_ever(void *unused)
{
    char byte;
    CHECK(read(silent_pipe[0], &byte, 1) == -2);
    return unused;
}

static void *outlive_main(void *unused)
{
    TIME(in_sleep);
    return unused;
}

static void *nap(void *total)
{
    int64_t start = clock_ns(CLOCK_MONOTONIC);
    CHECK(usleep(1000) == 0);
    *(int64_t *)total += clock_ns(CLOCK_MONOTONIC) - start;
    return NULL;
}

static void among_idle_threads(void)
{
    pthread_t thread;
    for (int i = 0; i < IDLE_THREADS; i++)
        CHECK(pthread_create(&thread, NULL, wait_for_ever, NULL) == 0);
    /* On a busy machine the next wait gets the brief ones of this loop that no look has seen. */
    CHECK(usleep(length_ms * 500) == 0);
    TIME(in_sleep);
    TIME(in_poll);
}

static void in_short_threads(void *(*routine)(void *))
{
    pthread_t thread;
    int64_t total = 0;
    for (int i = 0; i < SHORT_THREADS; i++)
        CHECK(pthread_create(&thread, NULL, routine, &total) == 0 &&
              pthread_join(thread, NULL) == 0);
    print_truth("nap", (double)total);
}

/* One start routine for all work, as with std::thread. */
static void *nap_or_poll(void *total)
{
    while (!total)
        poll(NULL, 0, 1);
    return nap(total);
}

static void beside_a_worker(void)
{
    CHECK(pthread_create(&(pthread_t){0}, NULL, nap_or_poll, NULL) == 0);
    in_short_threads(nap_or_poll);
}

/* The pipe ends only if nobody else holds the end that this closes. */
static void after_fork(void)
{
    int ends[2], status;
    char byte;
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);
    if (child)
        CHECK(waitpid(child, &status, 0) == child && status == 0);
    else
        TIME(in_sleep);
}

int main(int count, char **arguments)
{
    const char *kind = count > 2 ? arguments[2] : "";
    length_ms = atoi(arguments[1]);
    CHECK(pipe(silent_pipe) == 0);
    if (strcmp(kind, "fork") == 0) {
        after_fork();
    } else if (strcmp(kind, "leave") == 0) {
        CHECK(pthread_create(&(pthread_t){0}, NULL, outlive_main, NULL) == 0);
        pthread_exit(NULL);
    } else if (strcmp(kind, "idle") == 0) {
        among_idle_threads();
    } else if (strcmp(kind, "short") == 0) {
        in_short_threads(nap);
    } else if (strcmp(kind, "shared") == 0) {
        beside_a_worker();
    } else {
        TIME(in_sleep);
        TIME(in_computation);
        TIME(in_poll);
        TIME(in_lock);
        TIME(in_variable_frame);
    }
    return 0;
}
