/* contended LOCK ACTIVITY: hog() holds a lock for long, and three threads need it briefly. */
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <threads.h>
#include <unistd.h>

#include "workload.h"

enum {
    WAITERS = 3,
    HOLDS = 12,
    HOLD_MS = 25,
};

static pthread_mutex_t table_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t table_rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t table_spin;
static mtx_t table_c11;
static pthread_mutex_t *mutex = &table_mutex;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;

static const char *kind, *activity;
static atomic_bool is_done;
static _Atomic int64_t waited_ns;
static int64_t signal_ns[HOLDS + 1];
static int signals;

static bool is(const char *name)
{
    return strcmp(kind, name) == 0;
}

#define TAKE(rwlock_call)                          \
    (is("rwlock") ? rwlock_call(&table_rwlock)     \
     : is("spin") ? pthread_spin_lock(&table_spin) \
     : is("c11")  ? mtx_lock(&table_c11)           \
                  : pthread_mutex_lock(mutex))
#define RELEASE()                                        \
    (is("rwlock") ? pthread_rwlock_unlock(&table_rwlock) \
     : is("spin") ? pthread_spin_unlock(&table_spin)     \
     : is("c11")  ? mtx_unlock(&table_c11)               \
                  : pthread_mutex_unlock(mutex))

/* Its release is a tail call. */
static NOINLINE void hog(void)
{
    TAKE(pthread_rwlock_wrlock);
    signal_ns[signals++] = clock_ns(CLOCK_MONOTONIC);
    pthread_cond_broadcast(&changed);
    if (strcmp(activity, "sleeping") == 0)
        usleep(HOLD_MS * 1000);
    else if (strcmp(activity, "I/O") == 0)
        poll(NULL, 0, HOLD_MS);
    else
        SPIN_MS(HOLD_MS);
    RELEASE(); /* the release */
}

static NOINLINE void lookup(void)
{
    int64_t start = clock_ns(CLOCK_MONOTONIC);
    TAKE(pthread_rwlock_rdlock);
    waited_ns += clock_ns(CLOCK_MONOTONIC) - start;
    if (is("condition") && !is_done) {
        int next = signals;
        while (signals == next)
            pthread_cond_wait(&changed, mutex);
        waited_ns += clock_ns(CLOCK_MONOTONIC) - signal_ns[next];
    }
    KEEP(RELEASE());
}

static void *wait_often(void *unused)
{
    while (!is_done) {
        lookup();
        usleep(500);
    }
    return unused;
}

/* Many waits of well under a microsecond, and long ones only when the holder is preempted. */
static void *hammer(void *unused)
{
    int64_t sum = 0;
    for (int i = 0; i < 400000; i++) {
        pthread_mutex_lock(mutex);
        KEEP(sum += i);
        pthread_mutex_unlock(mutex);
    }
    return unused;
}

int main(int count, char **arguments)
{
    CHECK(count == 3);
    kind = arguments[1];
    activity = arguments[2];
    pthread_spin_init(&table_spin, PTHREAD_PROCESS_PRIVATE);
    mtx_init(&table_c11, mtx_plain);
    if (is("heap"))
        mutex = calloc(1, sizeof(pthread_mutex_t)); /* the allocation */
    pthread_t threads[WAITERS];
    for (int i = 0; i < WAITERS; i++)
        pthread_create(&threads[i], NULL, is("busy") ? hammer : wait_often, NULL);
    for (int i = 0; i < HOLDS && !is("busy"); i++) {
        usleep(HOLD_MS * 1000);
        hog();
    }
    pthread_mutex_lock(mutex);
    is_done = true;
    signal_ns[signals++] = clock_ns(CLOCK_MONOTONIC);
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(mutex);
    for (int i = 0; i < WAITERS; i++)
        pthread_join(threads[i], NULL);
    print_truth("waited", (double)waited_ns);
    return 0;
}
