/* Signal masks, and the calls that wait for signals or with a mask of their own. */
#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/signalfd.h>

#include "preload/sys/next.h"
#include "preload/thread/signal_actions.h"
#include "preload/thread/signal_mask.h"
#include "preload/thread/timer.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return mask_change(how, set, old);
}

EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    int error = mask_change(how, set, old);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

static uint64_t change_bits(int how, uint64_t bits)
{
    sigset_t set = {0};
    signal_set_store(&set, bits);
    mask_change(how, &set, &set);
    return signal_set_bits(&set);
}

EXPORT int sigblock(int mask)
{
    return (int)change_bits(SIG_BLOCK, (unsigned)mask);
}

EXPORT int sigsetmask(int mask)
{
    return (int)change_bits(SIG_SETMASK, (unsigned)mask);
}

EXPORT int sighold(int number)
{
    if (!(reserved.all & signal_bit(number)))
        return NEXT(sighold)(number);
    change_bits(SIG_BLOCK, signal_bit(number));
    return 0;
}

EXPORT int sigrelse(int number)
{
    if (!(reserved.all & signal_bit(number)))
        return NEXT(sigrelse)(number);
    change_bits(SIG_UNBLOCK, signal_bit(number));
    return 0;
}

/*
 * A pending unblockable signal is the program's only if it was deferred. Otherwise it is a sample.
 */
EXPORT int sigpending(sigset_t *set)
{
    int result = NEXT(sigpending)(set);
    const struct thread *thread = thread_current;
    if (result == 0 && thread)
        signal_set_store(set, signal_set_bits(set) &
                                  (~reserved.unblockable | thread->signals.view.deferred));
    return result;
}

/*
 * A set with the primary signal is taken to mean all signals, and must not receive samples or the
 * toggle. Any other set that has an unblockable signal asks for it on purpose.
 */
static const sigset_t *without_unblockable(const sigset_t *set, sigset_t *copy)
{
    if (!set || !(signal_set_bits(set) & signal_bit(reserved.primary)))
        return set;
    uint64_t deferred = thread_current ? thread_current->signals.view.deferred : 0;
    *copy = *set;
    signal_set_store(copy, signal_set_bits(set) & (~reserved.unblockable | deferred));
    return copy;
}

EXPORT int signalfd(int fd, const sigset_t *set, int flags)
{
    sigset_t copy;
    return NEXT(signalfd)(fd, without_unblockable(set, &copy), flags);
}

EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    sigset_t copy = *set;
    signal_set_store(&copy, signal_set_bits(set) & ~signal_bit(reserved.toggle));
    siginfo_t taken;
    int number;
    do
        number = NEXT(sigtimedwait)(&copy, &taken, timeout);
    while (number > 0 && signal_is_sample(&taken));
    if (number > 0) {
        mask_undefer(number);
        if (info)
            *info = taken;
    }
    return number;
}

EXPORT int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return sigtimedwait(set, info, NULL);
}

EXPORT int sigwait(const sigset_t *set, int *result)
{
    int number;
    do
        number = sigtimedwait(set, NULL, NULL);
    while (number < 0 && errno == EINTR);
    if (number < 0)
        return errno;
    *result = number;
    return 0;
}

/*
 * Blocks samples during a wait with a temporary mask. A sample would be delivered first, and its
 * return would restore the old mask before the signal that ended the wait had been handled.
 */
static const sigset_t *with_samples_blocked(const sigset_t *mask, sigset_t *copy)
{
    struct thread *thread = thread_current;
    if (!mask || !thread || thread->signals.view.deferred || action_is_handler(reserved.spare))
        return mask;
    signals_switch_to_spare();
    *copy = *mask;
    signal_set_store(copy,
                     (signal_set_bits(mask) & ~reserved.unblockable) | signal_bit(reserved.spare));
    return copy;
}

EXPORT int sigsuspend(const sigset_t *mask)
{
    sigset_t copy;
    return NEXT(sigsuspend)(with_samples_blocked(mask, &copy));
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                 const sigset_t *mask)
{
    sigset_t copy;
    return NEXT(ppoll)(fds, count, timeout, with_samples_blocked(mask, &copy));
}

EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                       const sigset_t *mask, size_t size);
EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                       const sigset_t *mask, size_t size)
{
    sigset_t copy;
    return NEXT(__ppoll_chk)(fds, count, timeout, with_samples_blocked(mask, &copy), size);
}

EXPORT int pselect(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                   const struct timespec *timeout, const sigset_t *mask)
{
    sigset_t copy;
    return NEXT(pselect)(count, readable, writable, exceptional, timeout,
                         with_samples_blocked(mask, &copy));
}

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout,
                       const sigset_t *mask)
{
    sigset_t copy;
    return NEXT(epoll_pwait)(fd, events, count, timeout, with_samples_blocked(mask, &copy));
}

EXPORT_SINCE(2.35, int, epoll_pwait2,
             (int fd, struct epoll_event *events, int count, const struct timespec *timeout,
              const sigset_t *mask))
{
    sigset_t copy;
    return NEXT(epoll_pwait2)(fd, events, count, timeout, with_samples_blocked(mask, &copy));
}
