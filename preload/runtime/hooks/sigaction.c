/* Signal handlers and the alternate stack. libc's older functions call no hook, so each has one. */
#include <errno.h>

#include "preload/sys/next.h"
#include "preload/thread/altstack.h"
#include "preload/thread/signal_actions.h"
#include "preload/thread/signal_mask.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return action_change(number, action, old);
}

EXPORT int __sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return action_change(number, action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler, int flags, uint64_t mask)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    struct sigaction old;
    signal_set_store(&action.sa_mask, mask);
    if (handler == SIG_ERR) {
        errno = EINVAL;
        return SIG_ERR;
    }
    return action_change(number, &action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

/* Only libc knows what siginterrupt has asked for, so it sets the handlers of other signals. */
EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    if (reserved.all & signal_bit(number))
        return set_handler(number, handler, SA_RESTART, signal_bit(number));
    return action_replaced_by_libc(number, NEXT(signal)(number, handler));
}

EXPORT sighandler_t bsd_signal(int number, sighandler_t handler);
EXPORT sighandler_t bsd_signal(int number, sighandler_t handler)
{
    return signal(number, handler);
}

EXPORT sighandler_t ssignal(int number, sighandler_t handler)
{
    return signal(number, handler);
}

/* What `signal` is in a program that was compiled as strict ISO C. */
EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(number, handler, (int)(SA_RESETHAND | SA_NODEFER | SA_INTERRUPT), 0);
}

EXPORT sighandler_t sysv_signal(int number, sighandler_t handler)
{
    return __sysv_signal(number, handler);
}

EXPORT int sigignore(int number)
{
    return set_handler(number, SIG_IGN, 0, 0) == SIG_ERR ? -1 : 0;
}

EXPORT sighandler_t sigset(int number, sighandler_t handler)
{
    struct sigaction current;
    sigset_t set = {0};
    sigset_t old = {0};
    if (action_change(number, NULL, &current) != 0 ||
        (handler != SIG_HOLD && set_handler(number, handler, 0, 0) == SIG_ERR))
        return SIG_ERR;
    signal_set_store(&set, signal_bit(number));
    mask_change(handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &set, &old);
    return signal_set_bits(&old) & signal_bit(number) ? SIG_HOLD : current.sa_handler;
}

EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    int error = altstack_change(stack, old);
    if (error)
        errno = error;
    return error ? -1 : 0;
}
