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
    if (!(claim.all & signal_bit(number)))
        return NEXT(sighold)(number);
    change_bits(SIG_BLOCK, signal_bit(number));
    return 0;
}

EXPORT int sigrelse(int number)
{
    if (!(claim.all & signal_bit(number)))
        return NEXT(sigrelse)(number);
    change_bits(SIG_UNBLOCK, signal_bit(number));
    return 0;
}

/* A hidden signal of the program's that is pending has been parked. Any other is a sample. */
EXPORT int sigpending(sigset_t *set)
{
    int result = NEXT(sigpending)(set);
    const struct thread *thread = thread_current;
    if (result == 0 && thread)
        signal_set_store(set, signal_set_bits(set) & (~claim.hidden | thread->signals.view.parked));
    return result;
}

/*
 * A program that names a hidden signal means it. One that waits for all signals does not, and must
 * not take a sample or the toggle.
 */
static const sigset_t *without_hidden(const sigset_t *set, sigset_t *copy)
{
    if (!set || !(signal_set_bits(set) & signal_bit(claim.primary)))
        return set;
    uint64_t parked = thread_current ? thread_current->signals.view.parked : 0;
    *copy = *set;
    signal_set_store(copy, signal_set_bits(set) & (~claim.hidden | parked));
    return copy;
}

EXPORT int signalfd(int fd, const sigset_t *set, int flags)
{
    sigset_t copy;
    return NEXT(signalfd)(fd, without_hidden(set, &copy), flags);
}

EXPORT int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    sigset_t copy = *set;
    signal_set_store(&copy, signal_set_bits(set) & ~signal_bit(claim.toggle));
    siginfo_t taken;
    int number;
    do
        number = NEXT(sigtimedwait)(&copy, &taken, timeout);
    while (number > 0 && signal_is_sample(&taken));
    if (number > 0) {
        mask_unpark(number);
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
 * A sample that came due during such a call would be delivered first, and its return would put the
 * old mask back before the signal that ended the wait had been handled. So samples wait.
 */
static const sigset_t *holding_samples(const sigset_t *mask, sigset_t *copy)
{
    struct thread *thread = thread_current;
    if (!mask || !thread || thread->signals.view.parked || claim_is_handled(claim.spare))
        return mask;
    claim_leave_primary();
    *copy = *mask;
    signal_set_store(copy, (signal_set_bits(mask) & ~claim.hidden) | signal_bit(claim.spare));
    return copy;
}

EXPORT int sigsuspend(const sigset_t *mask)
{
    sigset_t copy;
    return NEXT(sigsuspend)(holding_samples(mask, &copy));
}

EXPORT int ppoll(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                 const sigset_t *mask)
{
    sigset_t copy;
    return NEXT(ppoll)(fds, count, timeout, holding_samples(mask, &copy));
}

EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                       const sigset_t *mask, size_t size);
EXPORT int __ppoll_chk(struct pollfd *fds, nfds_t count, const struct timespec *timeout,
                       const sigset_t *mask, size_t size)
{
    sigset_t copy;
    return NEXT(__ppoll_chk)(fds, count, timeout, holding_samples(mask, &copy), size);
}

EXPORT int pselect(int count, fd_set *readable, fd_set *writable, fd_set *exceptional,
                   const struct timespec *timeout, const sigset_t *mask)
{
    sigset_t copy;
    return NEXT(pselect)(count, readable, writable, exceptional, timeout,
                         holding_samples(mask, &copy));
}

EXPORT int epoll_pwait(int fd, struct epoll_event *events, int count, int timeout,
                       const sigset_t *mask)
{
    sigset_t copy;
    return NEXT(epoll_pwait)(fd, events, count, timeout, holding_samples(mask, &copy));
}

EXPORT_SINCE(2.35, int, epoll_pwait2,
             (int fd, struct epoll_event *events, int count, const struct timespec *timeout,
              const sigset_t *mask))
{
    sigset_t copy;
    return NEXT(epoll_pwait2)(fd, events, count, timeout, holding_samples(mask, &copy));
}
