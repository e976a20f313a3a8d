#include "preload/thread/thread_lifecycle.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/prctl.h>

#include "preload/sys/descriptors.h"
#include "preload/sys/signal_set.h"
#include "preload/sys/text.h"
#include "preload/sys/usage.h"
#include "preload/thread/altstack.h"
#include "preload/thread/signal_mask.h"
#include "preload/thread/source.h"
#include "preload/thread/timer.h"

enum {
    NAME_BYTES = 16,
    SHORT_LIFE_NS = 50000000,
    FEW_THREADS = 64,
    LITTLE_CPU_NS = 2000000,
};

extern void *__libc_stack_end;

static pthread_key_t exit_key;
static _Atomic uint32_t last_number;

/* Keeps a thread from being adopted twice, or after its end. */
static THREAD_LOCAL bool was_seen;

static struct address_range main_stack(void)
{
    uint64_t limit = usage_limit(RLIMIT_STACK);
    uintptr_t end = page_round_up((uintptr_t)__libc_stack_end);
    return (struct address_range){end - MIN(limit, 1 << 30), end};
}

/* pthread_getattr_np would allocate. glibc keeps a thread's descriptor at the top of its stack. */
static struct address_range find_stack(const struct thread *thread)
{
    const struct thread_origin *origin = &thread->origin;
    if (origin->kind != THREAD_CREATED)
        return thread->tid == process.pid && !process.is_forked ? main_stack() : thread->stack;
    if (origin->stack)
        return (struct address_range){(uintptr_t)origin->stack,
                                      (uintptr_t)origin->stack + origin->stack_size};
    uintptr_t end = (uintptr_t)pthread_self();
    return (struct address_range){page_round_up(end) + page_size() - origin->stack_size, end};
}

static void write_name(struct thread *self, struct thread *thread, const char *name)
{
    uint64_t hash = text_hash(1, name);
    if (hash != thread->name_hash)
        WRITE_RECORD(&self->writer, DUMP_THREAD_NAME, .thread = thread->number,
                     .name = {name, strlen(name)});
    thread->name_hash = hash;
}

void thread_note_name(struct thread *thread)
{
    char name[NAME_BYTES] = "";
    SYSCALL(SYS_prctl, PR_GET_NAME, name);
    write_name(thread, thread, name);
}

static void note_other_name(struct thread *self, struct thread *thread)
{
    char name[NAME_BYTES + 1];
    size_t length = descriptors_read_task_file(thread->tid, "comm", name, sizeof(name));
    if (length == 0)
        return;
    name[length - 1] = '\0';
    write_name(self, thread, name);
}

static void begin_blocked(void *argument)
{
    struct thread *thread = argument;
    const struct thread_origin *origin = &thread->origin;
    thread->number = ++last_number;
    thread->tid = SYSCALL(SYS_gettid);
    thread->handle = (uintptr_t)pthread_self();
    thread->start_ns = clock_monotonic_ns();
    thread->random = clock_origin.realtime_ns * thread->tid + thread->number;
    thread->random = thread_random(thread);
    thread->stack = find_stack(thread);
    thread->inherited =
        origin->kind == THREAD_FIRST ? usage_start.earlier_thread : (struct dump_usage){0};
    thread->name_hash = 0;
    thread->exit_rounds = 0;
    thread->memo.count = 0;
    thread->shallow_walks = thread->deep_walks = (struct walk_budget){0};
    unwinder_set_stack(thread->unwinder, thread->stack.start, thread->stack.end);

    writer_set_context(&thread->writer, thread->number, 0);
    WRITE_RECORD(&thread->writer, DUMP_THREAD_START, .thread = thread->number, .tid = thread->tid,
                 .creator = origin->creator, .creator_stack = origin->creator_stack,
                 .routine = (uintptr_t)origin->routine, .stack_low = thread->stack.start,
                 .stack_high = thread->stack.end);
    thread_note_name(thread);
    timer_begin(thread);
    sources_begin_thread(thread);
    thread->is_live = true;
}

void thread_begin(struct thread *thread, uint64_t mask)
{
    was_seen = true;
    thread->hook_sp = arch_sp();
    thread->in_profiler = true;
    thread_current = thread;
    work_stack_current = &thread->work_stack;
    altstack_begin(thread);
    mask = mask_begin(thread, mask);
    work_stack_run_blocked(&thread->work_stack, begin_blocked, thread);
    pthread_setspecific(exit_key, thread);
    signal_mask_restore(mask);
    thread_leave(thread);
}

struct thread *thread_enter_or_adopt(void)
{
    if (!was_seen && process_is_recording() && process_is_own()) {
        was_seen = true;
        struct thread *thread = thread_acquire();
        if (thread) {
            thread->origin = (struct thread_origin){.kind = THREAD_ADOPTED};
            thread->stack = (struct address_range){0};
            thread->signals.view = (struct mask_view){0};
            thread_begin(thread, signal_mask_block_all());
        } else {
            dump_count_loss(DUMP_LOSS_THREADS);
        }
    }
    return thread_enter();
}

/* Whether a thread has lived or, as one of many, has run so little that /proc would cost too much.
 */
static bool is_slight(const struct thread *thread, uint64_t cpu_ns)
{
    return clock_monotonic_ns() - thread->start_ns < SHORT_LIFE_NS ||
           (thread->number > FEW_THREADS && cpu_ns < LITTLE_CPU_NS);
}

/* The time spent waiting for a CPU. */
static uint64_t runnable_ns(const struct thread *thread, uint64_t cpu_ns)
{
    if (is_slight(thread, cpu_ns))
        return 0;
    char numbers[80] = "";
    descriptors_read_task_file(thread->tid, "schedstat", numbers, sizeof(numbers));
    const char *rest = numbers;
    text_take_number(&rest);
    return text_take_number(&rest);
}

static void flush(struct thread *self, struct thread *thread)
{
    uint64_t context = self->writer.context;
    self->writer.context = thread->writer.context;
    sources_flush_thread(self, thread);
    self->writer.context = context;

    struct dump_usage used = {0};
    if (thread == thread_current) {
        used = usage_of_thread();
    } else {
        used.cpu_ns = clock_read_ns(clock_of_thread(thread->tid, THREAD_CLOCK_EXACT));
        if (used.cpu_ns == 0)
            return;
    }
    if (thread == self)
        thread_note_name(thread);
    else
        note_other_name(self, thread);
    used = usage_less(used, &thread->inherited);
    WRITE_RECORD(&self->writer, DUMP_THREAD_END, .thread = thread->number, .cpu_ns = used.cpu_ns,
                 .minor_faults = used.minor_faults, .major_faults = used.major_faults,
                 .user_ns = used.user_ns, .kernel_ns = used.kernel_ns,
                 .voluntary_switches = used.voluntary_switches,
                 .involuntary_switches = used.involuntary_switches,
                 .runnable_ns = runnable_ns(thread, used.cpu_ns));
}

/* The calling thread comes last, so that its total includes this work. */
void thread_flush_all(struct thread *self)
{
    for (struct thread *thread = thread_first(); thread; thread = thread->next) {
        if (thread->is_live && thread != thread_current)
            flush(self, thread);
    }
    if (thread_current && thread_current->is_live)
        flush(self, thread_current);
}

static void end_blocked(void *argument)
{
    struct thread *thread = argument;
    descriptors_end_thread();
    timer_end(thread);
    thread->is_live = false;
    if (process_is_recording())
        flush(thread, thread);
    sources_end_thread(thread);
}

static void on_thread_exit(void *argument)
{
    struct thread *thread = argument;
    /* The program's own destructors may run in any round, and should be recorded. */
    if (++thread->exit_rounds < PTHREAD_DESTRUCTOR_ITERATIONS) {
        pthread_setspecific(exit_key, thread);
        return;
    }
    /* In a child that is not recorded, the timer and the events are not this thread's. */
    if (!process_is_own() || !thread->is_live)
        return;
    uint64_t mask = signal_mask_block_all();
    thread->in_profiler = true;
    /* The pages that ending takes are resident since the thread began. */
    thread->work_stack.counts_faults = false;
    work_stack_run_blocked(&thread->work_stack, end_blocked, thread);
    altstack_end(thread);
    mask = mask_as_seen(thread, mask);
    thread_current = NULL;
    work_stack_current = NULL;
    thread_release(thread);
    signal_mask_restore(mask);
}

bool thread_lifecycle_start(void)
{
    last_number = 0;
    return process.is_forked || pthread_key_create(&exit_key, on_thread_exit) == 0;
}
