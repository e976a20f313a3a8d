#include "preload/thread/timer.h"

#include "preload/dump/message.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/text.h"
#include "preload/sys/usage.h"
#include "preload/thread/perf.h"
#include "preload/thread/signal_actions.h"
#include "preload/thread/signal_mask.h"

enum {
    /* Enough for the timeline, where neither time nor faults are recorded. */
    IDLE_HZ = 50
};

/* Its address marks the signals of these timers. */
static const char timer_mark;

uint64_t timer_interval_ns(void)
{
    bool is_needed = process_has_mode(DUMP_MODE_CPU | DUMP_MODE_WALL | DUMP_MODE_FAULTS);
    uint64_t hz = is_needed ? process.settings.hz : MIN(process.settings.hz, IDLE_HZ);
    return MAX(NS_PER_SECOND / hz, clock_origin.kernel_tick_ns);
}

static bool takes_every_tick(void)
{
    return timer_interval_ns() == clock_origin.kernel_tick_ns;
}

bool timer_sent(const siginfo_t *info)
{
    return info->si_code == SI_TIMER && info->si_value.sival_ptr == &timer_mark;
}

bool signal_is_sample(const siginfo_t *info)
{
    if (!(reserved.all & signal_bit(info->si_signo)))
        return false;
    bool is_from_descriptor = info->si_code >= POLL_IN && info->si_code <= POLL_HUP;
    return timer_sent(info) || (is_from_descriptor && descriptors_have_used(info->si_fd));
}

static void set(const struct thread *thread, uint64_t first_ns, uint64_t interval_ns)
{
    struct itimerspec times = {
        .it_value = {(time_t)(first_ns / NS_PER_SECOND), (long)(first_ns % NS_PER_SECOND)},
        .it_interval = {(time_t)(interval_ns / NS_PER_SECOND), (long)(interval_ns % NS_PER_SECOND)},
    };
    if (thread->signals.has_timer)
        SYSCALL(SYS_timer_settime, thread->signals.timer, 0, &times, NULL);
}

/*
 * A timer that is always expired fires at every tick, even in a thread that lives for less than
 * one. A slower timer gets random gaps, since a fixed period can lock step with a periodic program.
 */
static void arm(struct thread *thread, bool is_first)
{
    uint64_t tick = clock_origin.kernel_tick_ns;
    uint64_t interval = timer_interval_ns();
    if (takes_every_tick()) {
        set(thread, 1, tick / 512);
        return;
    }
    /* The wait for the next tick adds half of one, on average. */
    uint64_t gap = thread_random(thread) % interval + (is_first ? 0 : interval / 2);
    set(thread, SATURATING_SUB(gap, tick / 2) + 1, interval);
}

static void say_timer_refused(long error)
{
    if (atomic_fetch_add(&dump_header->losses[DUMP_LOSS_TIMERS], 1) == 0)
        message_say("a thread of process %u has no CPU samples: timer_create: %s (see ulimit -i)",
                    process.pid, text_of_error(error));
}

static void create(struct thread *thread)
{
    struct thread_signals *signals = &thread->signals;
    signals->number = reserved.prefers_spare ? reserved.spare : reserved.primary;
    struct sigevent event = {
        .sigev_value.sival_ptr = (void *)&timer_mark,
        .sigev_signo = signals->number,
        .sigev_notify = SIGEV_THREAD_ID,
        ._sigev_un._tid = (pid_t)thread->tid,
    };
    long result = SYSCALL(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &signals->timer);
    signals->has_timer = result == 0;
    if (result < 0 && process_is_recording())
        say_timer_refused(result);
    if (!signals->is_suspended)
        arm(thread, true);
}

void timer_begin(struct thread *thread)
{
    struct thread_signals *signals = &thread->signals;
    bool is_new = thread->origin.kind == THREAD_CREATED;
    signals->ticked_ns = is_new ? 0 : clock_read_ns(clock_of_thread(0, THREAD_CLOCK_TICKED));
    signals->ticked_user_ns =
        is_new ? 0 : clock_read_ns(clock_of_thread(0, THREAD_CLOCK_TICKED_USER));
    signals->is_suspended = false;
    signals->events = NULL;
    create(thread);
}

void timer_end(struct thread *thread)
{
    if (thread->signals.has_timer)
        SYSCALL(SYS_timer_delete, thread->signals.timer);
    thread->signals.has_timer = false;
}

/* Discards pending samples. Only signals that were blocked before can be pending. */
static void drain(uint64_t were_blocked)
{
    for (uint64_t rest = were_blocked & reserved.all; rest; rest &= rest - 1) {
        siginfo_t info = {0};
        while (signal_take_pending(rest & -rest, &info) > 0) {
            if (!signal_is_sample(&info)) {
                signal_requeue(&info);
                break;
            }
        }
    }
}

static void move_to_spare(void *argument)
{
    struct thread *thread = argument;
    if (thread->signals.number == reserved.spare)
        return;
    timer_end(thread);
    create(thread);
    perf_events_redirect(thread);
}

void timer_switch_to_spare(struct thread *thread)
{
    if (reserved.prefers_spare && thread->signals.number != reserved.spare && thread->is_live &&
        process_is_own())
        thread_run(thread, move_to_spare, thread);
}

/*
 * On a nohz_full core, ticks charge no time. Kernel time is measured exactly there, so its clock
 * moves between two readings, while user time is added only once a whole tick has built up.
 */
static bool is_kernel_time_exact(uint64_t all, uint64_t new_kernel)
{
    uint64_t tick = clock_origin.kernel_tick_ns;
    if (new_kernel % tick == 0)
        return false;
    uint64_t step = clock_read_ns(clock_of_thread(0, THREAD_CLOCK_TICKED)) - all;
    return step > 0 && step < tick / 2;
}

/* A system call shows in the registers. A page fault does not, so that is decided at random. */
static bool infer_in_kernel(struct thread *thread, const ucontext_t *context, uint64_t new_kernel)
{
    struct dump_usage used = usage_of_thread();
    uint64_t faults = used.minor_faults + used.major_faults;
    bool has_faulted = faults != thread->signals.faults;
    thread->signals.faults = faults;
    return arch_context_in_syscall(context) ||
           (has_faulted && thread_random(thread) % timer_interval_ns() < new_kernel);
}

void timer_expired(struct thread *thread, struct interrupt *interrupt)
{
    struct thread_signals *signals = &thread->signals;
    uint64_t user = clock_read_ns(clock_of_thread(0, THREAD_CLOCK_TICKED_USER));
    uint64_t all = clock_read_ns(clock_of_thread(0, THREAD_CLOCK_TICKED));
    uint64_t new_user = SATURATING_SUB(user, signals->ticked_user_ns);
    uint64_t new_all = SATURATING_SUB(all, signals->ticked_ns);
    signals->ticked_user_ns = user;
    signals->ticked_ns = all;

    uint64_t new_kernel = SATURATING_SUB(new_all, new_user);
    interrupt->is_tick = true;
    interrupt->ticked_ns = new_all;
    if (is_kernel_time_exact(all, new_kernel)) {
        interrupt->in_kernel = infer_in_kernel(thread, interrupt->context, new_kernel);
    } else {
        /* After several ticks, the mode of the last is unknown: choose in proportion. */
        interrupt->in_kernel = new_all && thread_random(thread) % new_all >= new_user;
    }
    interrupt->is_late = new_user > 2 * timer_interval_ns() + 2 * clock_origin.kernel_tick_ns;
    if (!takes_every_tick() && !signals->is_suspended)
        arm(thread, false);
    timer_switch_to_spare(thread);
}

void timer_suspend(struct thread *thread)
{
    if (!thread->is_live || !process_is_own())
        return;
    thread->signals.is_suspended = true;
    set(thread, 0, 0);
    uint64_t mask = signal_mask_block_all();
    perf_events_control(thread, PERF_EVENT_IOC_DISABLE);
    drain(mask);
    signal_mask_restore(mask);
}

void timer_resume(struct thread *thread)
{
    if (!thread->is_live || !process_is_own())
        return;
    uint64_t mask = signal_mask_block_all();
    thread->signals.is_suspended = false;
    perf_events_control(thread, PERF_EVENT_IOC_ENABLE);
    arm(thread, true);
    signal_mask_restore(mask);
}
