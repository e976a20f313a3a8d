/* Each hook has a fast path for a lock that nobody waits for, and tail-calls its slow path. */
#include "preload/runtime/hooks/locks.h"

#include <linux/futex.h>
#include <pthread.h>
#include <threads.h>

#include "preload/dump/message.h"
#include "preload/sources/locks/locks.h"
#include "preload/sys/libc.h"
#include "preload/sys/libc_patch.h"

/* Bits of glibc's lock words. Static initializers and shared locks keep their meaning fixed. */
enum {
    MUTEX_PRIORITY_CEILING = 64,
    RWLOCK_WRITE_PHASE = 1,
    RWLOCK_WRITE_LOCKED = 2,
    RWLOCK_ONE_READER = 8,
};

/* Any of the functions here: each argument is in one register, so unused ones do no harm. */
typedef int lock_function(void *lock, long second, long third, long fourth);
typedef long blocking_function(long a, long b, long c, long d, long e, long f);

/* Relaxed: it only chooses a path, and both end in libc's function. */
#define PEEK(word) __atomic_load_n(&(word), __ATOMIC_RELAXED)

static ALWAYS_INLINE bool mutex_is_busy(const pthread_mutex_t *mutex)
{
    return PEEK(mutex->__data.__lock) && !(mutex->__data.__kind & MUTEX_PRIORITY_CEILING) &&
           !(thread_current && (uint32_t)PEEK(mutex->__data.__owner) == thread_current->tid);
}

static ALWAYS_INLINE bool rwlock_stops_reader(const pthread_rwlock_t *lock)
{
    unsigned word = PEEK(lock->__data.__readers);
    return word & RWLOCK_WRITE_LOCKED &&
           (word & RWLOCK_WRITE_PHASE ||
            lock->__data.__flags == PTHREAD_RWLOCK_PREFER_WRITER_NONRECURSIVE_NP);
}

static ALWAYS_INLINE bool rwlock_stops_writer(const pthread_rwlock_t *lock)
{
    unsigned word = PEEK(lock->__data.__readers);
    return word & RWLOCK_WRITE_LOCKED || word >= RWLOCK_ONE_READER;
}

static NOINLINE int wait_for(void *lock, long second, long third, lock_function *take)
{
    struct lock_wait wait = lock_wait_begin(lock, 0, &THIS_CALLER());
    int result = take(lock, second, third, 0);
    lock_wait_end(&wait, result != EDEADLK && result != EINVAL, &THIS_CALLER());
    return result;
}

static NOINLINE int take_ahead(void *lock, long second, long third, lock_function *take)
{
    lock_taken(lock);
    return take(lock, second, third, 0);
}

static NOINLINE int took_ahead(void *lock)
{
    lock_taken(lock);
    return 0;
}

/* Another thread may free the lock as soon as it is released, so only its address is used. */
static NOINLINE int release(void *lock, lock_function *unlock)
{
    struct lock_hold hold = lock_hold_end(lock, false);
    int result = unlock(lock, 0, 0, 0);
    if (result == 0)
        lock_hold_record(&hold, &THIS_CALLER());
    return result;
}

static NOINLINE int sleep_on(void *condition, long mutex, long third, long fourth,
                             lock_function *wait)
{
    condition_wait_begin(condition, (void *)mutex, &THIS_CALLER());
    int result = wait(condition, mutex, third, fourth);
    condition_wait_end(result == 0, &THIS_CALLER());
    return result;
}

/*
 * Looks at the lock in place of trying it. A trylock accepts timeouts that the timed call rejects,
 * leaves an unrecoverable robust mutex locked, and can hang a read-write lock in glibc 2.28.
 */
#define LOOKING(name, is_busy)                                   \
    static lock_function *libc_##name;                           \
    static int hook_##name(void *lock, long second, long third)  \
    {                                                            \
        if (UNLIKELY(is_busy(lock)))                             \
            return wait_for(lock, second, third, libc_##name);   \
        if (UNLIKELY(lock_has_waiters(lock)))                    \
            return take_ahead(lock, second, third, libc_##name); \
        return libc_##name(lock, second, third, 0);              \
    }

#define RELEASING(name, is_last)                           \
    static lock_function *libc_##name;                     \
    static int hook_##name(void *lock)                     \
    {                                                      \
        if (UNLIKELY(lock_has_waiters(lock)) && (is_last)) \
            return release(lock, libc_##name);             \
        return libc_##name(lock, 0, 0, 0);                 \
    }

#define SLEEPING(name, unused)                                                   \
    static lock_function *libc_##name;                                           \
    static int hook_##name(void *condition, long mutex, long third, long fourth) \
    {                                                                            \
        return sleep_on(condition, mutex, third, fourth, libc_##name);           \
    }

#define SIGNALLING(name, wakes_all)                 \
    static lock_function *libc_##name;              \
    static int hook_##name(void *condition)         \
    {                                               \
        condition_signalling(condition, wakes_all); \
        return libc_##name(condition, 0, 0, 0);     \
    }

#define BLOCKING(name, kind)                                                \
    static blocking_function *libc_##name;                                  \
    static long hook_##name(long a, long b, long c, long d, long e, long f) \
    {                                                                       \
        return time_call(a, b, c, d, e, f, libc_##name, kind);              \
    }

static ALWAYS_INLINE long time_call(long a, long b, long c, long d, long e, long f,
                                    blocking_function *function, enum blocking_kind kind)
{
    if (libc_is_single_threaded())
        return function(a, b, c, d, e, f);
    uint64_t start = clock_timestamp(false);
    long result = function(a, b, c, d, e, f);
    lock_note_blocking_call(kind, start);
    return result;
}

#define IS_OUTERMOST (((pthread_mutex_t *)lock)->__data.__count <= 1)

#define FOR_EACH_HOOK(X)                                        \
    X(LOOKING, pthread_mutex_lock, mutex_is_busy)               \
    X(LOOKING, pthread_mutex_timedlock, mutex_is_busy)          \
    X(LOOKING, pthread_mutex_clocklock, mutex_is_busy)          \
    X(LOOKING, mtx_lock, mutex_is_busy)                         \
    X(LOOKING, mtx_timedlock, mutex_is_busy)                    \
    X(LOOKING, pthread_rwlock_rdlock, rwlock_stops_reader)      \
    X(LOOKING, pthread_rwlock_timedrdlock, rwlock_stops_reader) \
    X(LOOKING, pthread_rwlock_clockrdlock, rwlock_stops_reader) \
    X(LOOKING, pthread_rwlock_wrlock, rwlock_stops_writer)      \
    X(LOOKING, pthread_rwlock_timedwrlock, rwlock_stops_writer) \
    X(LOOKING, pthread_rwlock_clockwrlock, rwlock_stops_writer) \
    X(RELEASING, pthread_mutex_unlock, IS_OUTERMOST)            \
    X(RELEASING, mtx_unlock, IS_OUTERMOST)                      \
    X(RELEASING, pthread_rwlock_unlock, true)                   \
    X(RELEASING, pthread_spin_unlock, true)                     \
    X(SLEEPING, pthread_cond_wait, )                            \
    X(SLEEPING, pthread_cond_timedwait, )                       \
    X(SLEEPING, pthread_cond_clockwait, )                       \
    X(SLEEPING, cnd_wait, )                                     \
    X(SLEEPING, cnd_timedwait, )                                \
    X(SIGNALLING, pthread_cond_signal, false)                   \
    X(SIGNALLING, pthread_cond_broadcast, true)                 \
    X(SIGNALLING, cnd_signal, false)                            \
    X(SIGNALLING, cnd_broadcast, true)                          \
    X(BLOCKING, nanosleep, BLOCKING_SLEEP)                      \
    X(BLOCKING, clock_nanosleep, BLOCKING_SLEEP)                \
    X(BLOCKING, usleep, BLOCKING_SLEEP)                         \
    X(BLOCKING, sleep, BLOCKING_SLEEP)                          \
    X(BLOCKING, thrd_sleep, BLOCKING_SLEEP)                     \
    X(BLOCKING, read, BLOCKING_IO)                              \
    X(BLOCKING, readv, BLOCKING_IO)                             \
    X(BLOCKING, pread, BLOCKING_IO)                             \
    X(BLOCKING, pread64, BLOCKING_IO)                           \
    X(BLOCKING, write, BLOCKING_IO)                             \
    X(BLOCKING, writev, BLOCKING_IO)                            \
    X(BLOCKING, pwrite, BLOCKING_IO)                            \
    X(BLOCKING, pwrite64, BLOCKING_IO)                          \
    X(BLOCKING, fflush, BLOCKING_IO)                            \
    X(BLOCKING, fsync, BLOCKING_IO)                             \
    X(BLOCKING, fdatasync, BLOCKING_IO)                         \
    X(BLOCKING, connect, BLOCKING_IO)                           \
    X(BLOCKING, send, BLOCKING_IO)                              \
    X(BLOCKING, sendto, BLOCKING_IO)                            \
    X(BLOCKING, sendmsg, BLOCKING_IO)                           \
    X(BLOCKING, recv, BLOCKING_IO)                              \
    X(BLOCKING, recvfrom, BLOCKING_IO)                          \
    X(BLOCKING, recvmsg, BLOCKING_IO)                           \
    X(BLOCKING, poll, BLOCKING_IO)                              \
    X(BLOCKING, select, BLOCKING_IO)

#define DEFINE_HOOK(kind, name, detail) kind(name, detail)
FOR_EACH_HOOK(DEFINE_HOOK)

static lock_function *libc_pthread_spin_lock, *libc_pthread_spin_trylock;

/* The value of a free spin lock differs between architectures, so this one is tried. */
static int hook_pthread_spin_lock(void *lock)
{
    if (UNLIKELY(libc_pthread_spin_trylock(lock, 0, 0, 0) != 0))
        return wait_for(lock, 0, 0, libc_pthread_spin_lock);
    return UNLIKELY(lock_has_waiters(lock)) ? took_ahead(lock) : 0;
}

static long (*libc_syscall)(long number, long a, long b, long c, long d, long e, long f);

static NOINLINE long futex(long number, long word, long operation, long value, long d, long e,
                           long f)
{
    const void *lock = (const void *)word;
    int command = (int)operation & FUTEX_CMD_MASK;
    if (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) {
        uint32_t flags = DUMP_LOCK_FUTEX | ((int)value == 2 ? DUMP_LOCK_FUTEX_VALUE_2 : 0);
        struct lock_wait wait = lock_wait_begin(lock, flags, &THIS_CALLER());
        long result = libc_syscall(number, word, operation, value, d, e, f);
        lock_wait_end(&wait, true, &THIS_CALLER());
        return result;
    }
    if ((command != FUTEX_WAKE && command != FUTEX_WAKE_BITSET) || !lock_has_waiters(lock))
        return libc_syscall(number, word, operation, value, d, e, f);
    struct lock_hold hold = lock_hold_end(lock, true);
    long result = libc_syscall(number, word, operation, value, d, e, f);
    lock_hold_record(&hold, &THIS_CALLER());
    return result;
}

/* It must have no frame of its own: clone and vfork return on another stack, or twice. */
static long hook_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return (number == SYS_futex ? futex : libc_syscall)(number, a, b, c, d, e, f);
}

#define PATCH(kind, name, detail) {#name, (void *)hook_##name, (void **)&libc_##name},

void lock_hooks_install(void)
{
    if (!lock_slots)
        return;
    /* Not static, which would add to the relocations of every start. */
    const struct libc_patch patches[] = {
        {"pthread_spin_trylock", NULL, (void **)&libc_pthread_spin_trylock},
        PATCH(, pthread_spin_lock, ) PATCH(, syscall, ) FOR_EACH_HOOK(PATCH)};
    if (!libc_patch_apply(patches, COUNT_OF(patches)) || !libc_pthread_mutex_lock)
        message_say("the lock functions could not all be hooked, so some waits will be missed");
}
