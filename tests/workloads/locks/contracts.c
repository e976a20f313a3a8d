/* Checks what each kind of lock promises, and prints whether lock calls go straight to libc. */
#include <dlfcn.h>
#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

static pthread_mutex_t *new_mutex(int type, int robustness)
{
    pthread_mutex_t *mutex =
        mmap(NULL, sizeof(*mutex), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, type);
    pthread_mutexattr_setrobust(&attributes, robustness);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    CHECK(pthread_mutex_init(mutex, &attributes) == 0);
    return mutex;
}

static void *take_and_end(void *mutex)
{
    CHECK(pthread_mutex_lock(mutex) == 0);
    return NULL;
}

static void in_thread(void *(*routine)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, routine, argument) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

static void check_kinds(void)
{
    pthread_mutex_t *mutex = new_mutex(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED);
    CHECK(pthread_mutex_lock(mutex) == 0 && pthread_mutex_lock(mutex) == 0);
    CHECK(pthread_mutex_unlock(mutex) == 0 && pthread_mutex_unlock(mutex) == 0);
    CHECK(pthread_mutex_unlock(mutex) == EPERM);

    mutex = new_mutex(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED);
    CHECK(pthread_mutex_lock(mutex) == 0 && pthread_mutex_lock(mutex) == EDEADLK);

    mutex = new_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST);
    in_thread(take_and_end, mutex);
    CHECK(pthread_mutex_lock(mutex) == EOWNERDEAD && pthread_mutex_unlock(mutex) == 0);
    CHECK(pthread_mutex_lock(mutex) == ENOTRECOVERABLE);
    CHECK(pthread_mutex_lock(mutex) == ENOTRECOVERABLE);
}

static void check_timeouts(void)
{
    pthread_mutex_t *mutex = new_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED);
    in_thread(take_and_end, mutex);
    errno = ENOSPC;
    CHECK(pthread_mutex_timedlock(mutex, &(struct timespec){1, 0}) == ETIMEDOUT && errno == ENOSPC);
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    CHECK(pthread_rwlock_timedwrlock(&rwlock, &(struct timespec){0, -1}) == EINVAL);
    CHECK(pthread_rwlock_wrlock(&rwlock) == 0 && pthread_rwlock_rdlock(&rwlock) == EDEADLK);
    int word = 0;
    CHECK(syscall(SYS_futex, &word, FUTEX_WAIT, 2, NULL) == -1 && errno == EAGAIN);
}

static NOINLINE void check_fork(void)
{
    pthread_mutex_t *mutex = new_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_STALLED);
    CHECK(pthread_mutex_lock(mutex) == 0);
    if (fork() == 0)
        exit(pthread_mutex_lock(mutex));
    while (__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED) != 2)
        usleep(1000);
    usleep(20000);
    int status;
    CHECK(pthread_mutex_unlock(mutex) == 0 && wait(&status) > 0 && status == 0);
}

static void unlock_own(void *mutex)
{
    CHECK(pthread_mutex_unlock(mutex) == 0);
}

static void *be_cancelled(void *mutex)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_cancel(pthread_self());
    CHECK(pthread_mutex_lock(mutex) == 0);
    pthread_cleanup_push(unlock_own, mutex);
    pthread_cond_wait(&never, mutex);
    pthread_cleanup_pop(0);
    abort();
}

static bool is_in_glibc(void *function)
{
    Dl_info info;
    return dladdr(function, &info) && !strstr(info.dli_fname, "profinj");
}

int main(void)
{
    check_kinds();
    check_timeouts();
    check_fork();
    pthread_mutex_t *mutex = new_mutex(PTHREAD_MUTEX_ERRORCHECK, PTHREAD_MUTEX_STALLED);
    in_thread(be_cancelled, mutex);
    CHECK(pthread_mutex_trylock(mutex) == 0);

    /* The old condition variables have another layout. Newer architectures never had them. */
    void *old = dlvsym(RTLD_DEFAULT, "pthread_cond_wait", "GLIBC_2.2.5");
    CHECK(!old || is_in_glibc(old));
    print_truth("direct", is_in_glibc((void *)pthread_mutex_lock) + is_in_glibc((void *)syscall));
    return 0;
}
