#include "preload/runtime/handler.h"

#include "preload/sources/regions/recorder.h"
#include "preload/thread/signal_actions.h"
#include "preload/thread/signal_frame.h"
#include "preload/thread/signal_mask.h"
#include "preload/thread/source.h"
#include "preload/thread/timer.h"
#include "preload/thread/window.h"

static void call_sources(struct thread *thread, struct interrupt *interrupt)
{
    /* A region's counters are to count the program, not the taking of samples. */
    struct thread_counters *counters = recorder_idle_counters();
    struct dump_count reading[DUMP_MAX_COUNTERS];
    if (counters)
        thread_counters_read(counters, reading);
    sources_interrupt(thread, interrupt);
    if (counters)
        thread_counters_exclude_since(counters, reading);
}

static void take_sample(void *argument)
{
    struct interrupt *interrupt = argument;
    struct thread *thread = thread_current;
    interrupt->in_profiler = thread->in_profiler;
    thread->in_profiler = true;
    interrupt->is_paused = !window_is_open(interrupt->in_profiler ? NULL : thread);
    if (timer_sent(interrupt->info))
        timer_expired(thread, interrupt);
    call_sources(thread, interrupt);
    thread->in_profiler = interrupt->in_profiler;
}

static void handle_own(const siginfo_t *info, const ucontext_t *context)
{
    struct thread *thread = thread_current;
    if (!thread || !thread->is_live)
        return;
    if (!process_is_recording()) {
        timer_suspend(thread);
        return;
    }
    struct interrupt interrupt = {.context = context, .info = info};
    work_stack_run_blocked(&thread->work_stack, take_sample, &interrupt);
}

/* The signal is delivered again as this handler returns, and then ends the process. */
static void act_by_default(int number)
{
    if (number == SIGURG || number == SIGWINCH)
        return;
    real_sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    SYSCALL(SYS_tgkill, SYSCALL(SYS_getpid), SYSCALL(SYS_gettid), number);
}

/* Returns whether a handler of the program's is to run. */
static bool prepare_delivery(struct delivery *delivery)
{
    int number = delivery->number;
    uint64_t bit = signal_bit(number);
    uint64_t interrupted = signal_set_bits(&delivery->context->uc_sigmask);
    struct thread *thread = thread_current;
    if (thread && bit & reserved.unblockable && mask_as_seen(thread, interrupted) & bit) {
        mask_defer(thread, delivery->info, delivery->context);
        return false;
    }
    const struct program_action *action = action_of(number);
    int flags = action->flags;
    delivery->handler = action->handler;
    if (delivery->handler == SIG_DFL)
        act_by_default(number);
    if (delivery->handler == SIG_DFL || delivery->handler == SIG_IGN)
        return false;

    delivery->wants_altstack = flags & SA_ONSTACK;
    delivery->mask =
        interrupted | (action->mask & ~reserved.unblockable) | (flags & SA_NODEFER ? 0 : bit);
    if (flags & SA_RESETHAND)
        action_reset(number);
    return true;
}

void handle_reserved_signal(int number, siginfo_t *info, void *context)
{
    struct delivery delivery = {number, info, context, .sets_mask = true};
    if (signal_is_sample(info))
        handle_own(info, context);
    else if (number == reserved.toggle)
        window_toggle();
    else if (prepare_delivery(&delivery))
        frame_deliver(&delivery, &THIS_CALLER());
}
