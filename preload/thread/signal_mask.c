#include "preload/thread/signal_mask.h"

#include <pthread.h>

#include "preload/sys/next.h"
#include "preload/thread/signal_actions.h"

static bool blocks_primary(uint64_t mask)
{
    return mask & signal_bit(reserved.primary);
}

static uint64_t view_apply(const struct mask_view *view, uint64_t real)
{
    uint64_t unblockable =
        blocks_primary(real) ? reserved.unblockable & ~view->never : view->always;
    return (real & ~reserved.unblockable) | unblockable;
}

uint64_t mask_as_seen(const struct thread *thread, uint64_t real)
{
    return view_apply(&thread->signals.view, real);
}

static struct mask_view view_of(uint64_t seen, uint64_t deferred)
{
    return (struct mask_view){
        .always = blocks_primary(seen) ? 0 : seen & reserved.unblockable,
        .never = blocks_primary(seen) ? ~seen & reserved.unblockable : 0,
        .deferred = deferred & seen,
    };
}

uint64_t mask_begin(struct thread *thread, uint64_t real)
{
    bool inherits_view = thread->origin.kind == THREAD_CREATED || process.is_forked;
    uint64_t seen = inherits_view ? real | mask_as_seen(thread, real) : real;
    thread->signals.view = view_of(seen, 0);
    if (blocks_primary(real))
        reserved.prefers_spare = true;
    return real & ~reserved.unblockable;
}

static void update_view(struct thread *thread, uint64_t seen, uint64_t deferred)
{
    struct mask_view *view = &thread->signals.view;
    struct mask_view next = view_of(seen, deferred);
    if ((next.always != view->always || next.never != view->never ||
         next.deferred != view->deferred) &&
        !process_shares_memory())
        *view = next;
}

/* Unblocking may deliver a deferred signal at once, and its handler must see the new view. */
static void release_deferred(struct thread *thread, int how, uint64_t wanted)
{
    uint64_t seen = mask_as_seen(thread, signal_mask_change(SIG_BLOCK, 0));
    uint64_t released = how == SIG_UNBLOCK ? wanted : how == SIG_SETMASK ? ~wanted : 0;
    update_view(thread, seen & ~(released & reserved.unblockable), thread->signals.view.deferred);
}

int mask_change(int how, const sigset_t *set, sigset_t *old)
{
    struct thread *thread = thread_current;
    if (!thread)
        return NEXT(pthread_sigmask)(how, set, old);

    const struct mask_view before = thread->signals.view;
    uint64_t wanted = set ? signal_set_bits(set) : 0;
    if (how != SIG_UNBLOCK && blocks_primary(wanted))
        signals_switch_to_spare();
    if (set && before.deferred)
        release_deferred(thread, how, wanted);

    /* Only the first word is read, and clearing the rest would be most of this hook's cost. */
    sigset_t real, real_old;
    signal_set_store(
        &real, how == SIG_UNBLOCK ? wanted : wanted & (~reserved.unblockable | before.deferred));
    int error = NEXT(pthread_sigmask)(how, set ? &real : NULL, &real_old);
    if (error)
        return error;

    uint64_t seen = view_apply(&before, signal_set_bits(&real_old));
    if (old)
        signal_set_store(old, seen);
    if (set) {
        seen = how == SIG_BLOCK ? seen | wanted : how == SIG_UNBLOCK ? seen & ~wanted : wanted;
        update_view(thread, seen, thread->signals.view.deferred);
    }
    return 0;
}

void signal_requeue(const siginfo_t *info)
{
    /* The kernel lets a thread forge a signal's sender only if it names itself. */
    long tid = SYSCALL(SYS_gettid);
    if (info->si_code == SI_TKILL)
        SYSCALL(SYS_rt_tgsigqueueinfo, SYSCALL(SYS_getpid), tid, info->si_signo, info);
    else
        SYSCALL(SYS_rt_sigqueueinfo, tid, info->si_signo, info);
}

void mask_defer(struct thread *thread, const siginfo_t *info, ucontext_t *context)
{
    uint64_t bit = signal_bit(info->si_signo);
    thread->signals.view.deferred |= bit;
    signal_set_store(&context->uc_sigmask, signal_set_bits(&context->uc_sigmask) | bit);
    signal_requeue(info);
}

void mask_undefer(int number)
{
    struct thread *thread = thread_current;
    if (thread && thread->signals.view.deferred & signal_bit(number)) {
        thread->signals.view.deferred &= ~signal_bit(number);
        signal_mask_change(SIG_UNBLOCK, signal_bit(number));
    }
}

uint64_t mask_apply_view(void)
{
    if (!thread_current)
        return 0;
    uint64_t real = signal_mask_change(SIG_BLOCK, 0);
    uint64_t seen = mask_as_seen(thread_current, real);
    if (seen != real)
        signal_mask_restore(seen);
    return seen & ~real;
}

void mask_undo_view(uint64_t newly_blocked)
{
    if (newly_blocked)
        signal_mask_change(SIG_UNBLOCK, newly_blocked);
}
