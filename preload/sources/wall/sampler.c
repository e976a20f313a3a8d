#include "preload/sources/wall/sampler.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>

#include "preload/dump/message.h"
#include "preload/sources/calls/symbol_table.h"
#include "preload/sources/wall/poll.h"
#include "preload/sys/next.h"
#include "preload/sys/signal_set.h"
#include "preload/sys/text.h"
#include "preload/thread/window.h"

enum {
    /* glibc's setuid() waits until every thread has handled this one. */
    SIGNAL_SETXID = SIGNAL_FIRST_REALTIME + 1,
    /* The sampler sleeps at least this many times as long as it has worked. */
    SLEEP_FACTOR = 3,
    STARTING = 1,
};

/*
 * With no thread to poll for this long, all have left by raw exit system calls, so the sampler
 * exits.
 */
#define ABANDONED_NS NS_PER_SECOND
#define MAX_UNWRITTEN_NS NS_PER_MS
#define IDLE_SLEEP_NS (100 * NS_PER_MS)

static struct {
    struct thread *self;
    const struct thread *first;
    bool (*visit)(struct thread *self);
    _Atomic uint64_t unwritten_ns; /* of its own CPU time */
    _Atomic int32_t status;        /* STARTING, then 0 or a negated error number */
} sampler;

static void sleep_for(uint64_t ns)
{
    struct timespec length = {(time_t)(ns / NS_PER_SECOND), (long)(ns % NS_PER_SECOND)};
    SYSCALL(SYS_nanosleep, &length);
}

void wall_sampler_write_cost(struct thread *self)
{
    uint64_t context = atomic_exchange(&self->writer.context, 0);
    uint64_t ns = atomic_exchange(&sampler.unwritten_ns, 0);
    if (ns && window_is_open(self))
        WRITE_RECORD(&self->writer, DUMP_CPU, .ns = ns,
                     .flags = DUMP_SAMPLE_PROFILER | DUMP_SAMPLE_REMAINDER);
    self->writer.context = context;
}

static void sample(void *argument)
{
    struct thread *self = argument;
    signal_mask_change(SIG_UNBLOCK, signal_bit(SIGNAL_SETXID));
    uint64_t period_ns = NS_PER_SECOND / process.settings.hz;
    uint64_t cpu_ns = 0, worked_ns = 0, seen_ns = clock_monotonic_ns();
    for (bool abandoned = false; !abandoned;) {
        /* A random pause avoids aliasing with a periodic program. */
        uint64_t pause_ns = period_ns / 2 + thread_random(self) % period_ns;
        sleep_for(process_is_recording() ? MAX(pause_ns, worked_ns * SLEEP_FACTOR) : IDLE_SLEEP_NS);
        uint64_t now_ns = clock_monotonic_ns();
        if (sampler.visit(self))
            seen_ns = now_ns;
        abandoned = now_ns - seen_ns > ABANDONED_NS;
        worked_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
        cpu_ns += worked_ns;
        sampler.unwritten_ns += worked_ns;
        if (sampler.unwritten_ns > MAX_UNWRITTEN_NS && process_is_recording())
            wall_sampler_write_cost(self);
    }
}

static void *run_sampler(void *unused)
{
    (void)unused;
    SYSCALL(SYS_prctl, PR_SET_NAME, "profinj-wall");
    long status = wall_poll_start(sampler.first);
    sampler.status = (int32_t)status;
    SYSCALL(SYS_futex, &sampler.status, FUTEX_WAKE_PRIVATE, 1);
    if (status == 0)
        thread_run(sampler.self, sample, sampler.self);
    /* Not by returning: glibc does not count this thread, and could take it for the last. */
    SYSCALL(SYS_exit, wall_poll_exit_status());
    return NULL;
}

/*
 * Before glibc 2.34 it is a local symbol of libpthread, which distributions keep for debuggers.
 * Finding it takes the loader's lock, so a forked child reuses its parent's result.
 */
static _Atomic unsigned *find_thread_count(void)
{
    static const char name[] = "__nptl_nthreads";
    static _Atomic unsigned *count;
    if (!process.is_forked) {
        count = next_find(name);
        if (!count)
            count = symbol_table_find_variable(next_find("pthread_getattr_default_np"), name);
    }
    return count;
}

/*
 * glibc runs exit() on the last thread to end. That must be one of the program's, so the sampler is
 * taken out of the count, which glibc exports for debuggers.
 */
static long launch(void)
{
    _Atomic unsigned *thread_count = find_thread_count();
    if (!thread_count)
        return -ENOSYS;
    if (process.has_stale_locks)
        return -EDEADLK;
    if (!sampler.self)
        return -ENOMEM;
    pthread_t handle;
    sampler.status = STARTING;
    uint64_t mask = signal_mask_block_all();
    int error = NEXT(pthread_create)(&handle, NULL, run_sampler, NULL);
    signal_mask_restore(mask);
    if (error)
        return -error;
    --*thread_count;
    while (sampler.status == STARTING)
        SYSCALL(SYS_futex, &sampler.status, FUTEX_WAIT_PRIVATE, STARTING);
    return sampler.status;
}

void wall_sampler_start(const struct thread *first, bool (*visit)(struct thread *self))
{
    sampler.self = thread_borrow();
    sampler.first = first;
    sampler.unwritten_ns = 0;
    sampler.visit = visit;
    if (sampler.self)
        sampler.self->random = clock_origin.realtime_ns;
    long error = launch();
    enum message_route route = process.has_stale_locks ? MESSAGE_DUMP : MESSAGE_STDERR;
    if (error)
        message_send(route,
                     "wall mode cannot look at blocked threads (%s), so waits will have no stacks; "
                     "it needs a thread, /proc and Linux 5.9",
                     text_of_error(error));
}
