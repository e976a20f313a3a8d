#include "preload/thread/signal_actions.h"

#include "preload/sys/next.h"
#include "preload/thread/signal_frame.h"
#include "preload/thread/signal_mask.h"
#include "preload/thread/thread.h"
#include "preload/thread/timer.h"

struct reserved_signals reserved;

static signal_handler *own_handler;

/*
 * The program's action for each reserved signal. For any other signal: the handler that
 * handler_on_altstack() stands in for, and the unblockable signals taken out of its mask.
 */
static struct program_action actions[SIGNAL_LAST + 1];

const struct program_action *action_of(int number)
{
    return &actions[number];
}

int real_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return NEXT(__sigaction)(number, action, old);
}

static bool is_function(const void *handler)
{
    return handler != SIG_DFL && handler != SIG_IGN;
}

bool action_is_handler(int number)
{
    return is_function(actions[number].handler);
}

/* Stands in for a handler of the program's that has SA_ONSTACK, with the same mask. */
static void handler_on_altstack(int number, siginfo_t *info, void *context)
{
    struct delivery delivery = {number, info, context, action_of(number)->handler,
                                .wants_altstack = true};
    frame_deliver(&delivery, &THIS_CALLER());
}

static sighandler_t handler_as_seen(int number, sighandler_t handler)
{
    return (void *)handler == (void *)handler_on_altstack ? actions[number].handler
                                                          : (void *)handler;
}

static void store(int number, const struct sigaction *action)
{
    actions[number].flags = action->sa_flags;
    actions[number].mask =
        signal_set_bits(&action->sa_mask) & ~(signal_bit(SIGKILL) | signal_bit(SIGSTOP));
    actions[number].handler = action->sa_handler;
}

static void install(int number)
{
    const struct program_action *action = &actions[number];
    bool interrupts =
        number != reserved.toggle && is_function(action->handler) && !(action->flags & SA_RESTART);
    struct sigaction own = {
        .sa_sigaction = own_handler,
        .sa_flags = SA_SIGINFO | SA_ONSTACK | (interrupts ? 0 : SA_RESTART),
    };
    signal_set_store(&own.sa_mask, UINT64_MAX);
    real_sigaction(number, &own, NULL);
}

void action_reset(int number)
{
    actions[number].handler = SIG_DFL;
    install(number);
}

void signals_switch_to_spare(void)
{
    reserved.prefers_spare = true;
    if (thread_current)
        timer_switch_to_spare(thread_current);
}

/* An earlier constructor may have set a handler already. */
static void capture(int number)
{
    struct sigaction old;
    if (real_sigaction(number, NULL, &old) != 0 || old.sa_sigaction == own_handler)
        return;
    old.sa_handler = handler_as_seen(number, old.sa_handler);
    store(number, &old);
    install(number);
}

void action_recapture(int number)
{
    if (reserved.all & signal_bit(number))
        capture(number);
}

void signals_reserve(signal_handler *handler)
{
    own_handler = handler;
    reserved.primary = (int)process.settings.signal;
    reserved.toggle = (int)process.settings.toggle;
    static const int spares[] = {SIGSTKFLT, SIGPWR, SIGPROF};
    for (size_t i = 0; !reserved.spare; i++) {
        if (spares[i] != reserved.primary && spares[i] != reserved.toggle)
            reserved.spare = spares[i];
    }
    reserved.unblockable = signal_bit(reserved.spare) | signal_bit(reserved.toggle);
    capture(reserved.primary);
    capture(reserved.spare);
    if (reserved.toggle)
        capture(reserved.toggle);
    reserved.all = reserved.unblockable | signal_bit(reserved.primary);
    reserved.prefers_spare = action_is_handler(reserved.primary);
}

/* As the kernel does when a signal is set to be ignored: the thread's, and the process's. */
static void discard_pending(int number)
{
    while (signal_take_pending(signal_bit(number), NULL) > 0) {
    }
    mask_undefer(number);
}

static int change_reserved(int number, const struct sigaction *action, struct sigaction *old)
{
    struct sigaction seen = {.sa_handler = actions[number].handler,
                             .sa_flags = actions[number].flags};
    signal_set_store(&seen.sa_mask, actions[number].mask);
    if (action && process_shares_memory()) {
        /* A child of vfork has handlers of its own, and no timer. */
        real_sigaction(number, action, NULL);
    } else if (action) {
        if (is_function(action->sa_handler) && number == reserved.primary)
            signals_switch_to_spare();
        store(number, action);
        actions[number].flags |= ARCH_SIGACTION_FLAGS;
        install(number);
        if (action->sa_handler == SIG_IGN)
            discard_pending(number);
    }
    if (old)
        *old = seen;
    return 0;
}

/* Keeps samples coming while the handler runs, and gives it the stack that it asked for. */
static bool adapt_action(int number, struct sigaction *action)
{
    uint64_t mask = signal_set_bits(&action->sa_mask);
    bool wants_altstack = action->sa_flags & SA_ONSTACK;
    if (!is_function(action->sa_handler) || !(wants_altstack || mask & reserved.all) ||
        process_shares_memory())
        return false;
    if (mask & signal_bit(reserved.primary))
        signals_switch_to_spare();
    signal_set_store(&action->sa_mask, mask & ~reserved.unblockable);
    if (wants_altstack && action->sa_sigaction != handler_on_altstack) {
        actions[number].handler = action->sa_handler;
        actions[number].flags = action->sa_flags;
        action->sa_sigaction = handler_on_altstack;
        action->sa_flags |= ARCH_CONTEXT_FLAGS;
    }
    actions[number].mask = mask & reserved.unblockable;
    return true;
}

int action_change(int number, const struct sigaction *action, struct sigaction *old)
{
    if (process.phase == PROCESS_IDLE || !signal_bit(number))
        return NEXT(sigaction)(number, action, old);
    if (reserved.all & signal_bit(number))
        return change_reserved(number, action, old);

    sighandler_t old_handler = actions[number].handler;
    int old_added_flags = ARCH_CONTEXT_FLAGS & ~actions[number].flags;
    uint64_t old_unblockable = actions[number].mask;
    struct sigaction adapted;
    if (action) {
        adapted = *action;
        if (!adapt_action(number, &adapted) && old_unblockable && !process_shares_memory())
            actions[number].mask = 0;
    }
    int result = NEXT(sigaction)(number, action ? &adapted : NULL, old);
    if (result == 0 && old && is_function(old->sa_handler)) {
        if (old->sa_sigaction == handler_on_altstack) {
            old->sa_handler = old_handler;
            old->sa_flags &= ~old_added_flags;
        }
        signal_set_store(&old->sa_mask, signal_set_bits(&old->sa_mask) | old_unblockable);
    }
    return result;
}

sighandler_t action_replaced_by_libc(int number, sighandler_t old)
{
    if (old == SIG_ERR)
        return old;
    if (actions[number].mask && !process_shares_memory())
        actions[number].mask = 0;
    return handler_as_seen(number, old);
}

uint64_t actions_apply_ignored(void)
{
    uint64_t ignored = 0;
    for (uint64_t rest = reserved.all; rest; rest &= rest - 1) {
        int number = __builtin_ctzll(rest) + 1;
        struct sigaction real;
        if (actions[number].handler != SIG_IGN || real_sigaction(number, NULL, &real) != 0 ||
            real.sa_sigaction != own_handler)
            continue;
        real_sigaction(number, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
        ignored |= signal_bit(number);
    }
    return ignored;
}

void actions_reinstall(uint64_t signals)
{
    for (; signals; signals &= signals - 1)
        install(__builtin_ctzll(signals) + 1);
}
