#include "preload/runtime/process_lifecycle.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "preload/dump/decoder_failures.h"
#include "preload/dump/directory.h"
#include "preload/dump/keep.h"
#include "preload/dump/message.h"
#include "preload/dump/modules.h"
#include "preload/dump/stacks.h"
#include "preload/runtime/allocator/binding.h"
#include "preload/runtime/child_environment.h"
#include "preload/runtime/children.h"
#include "preload/runtime/environment.h"
#include "preload/runtime/exit_summary.h"
#include "preload/runtime/handler.h"
#include "preload/runtime/interpreters.h"
#include "preload/runtime/sources.h"
#include "preload/sources/heap/heap.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/link_maps.h"
#include "preload/sys/next.h"
#include "preload/sys/signal_set.h"
#include "preload/sys/usage.h"
#include "preload/thread/signal_actions.h"
#include "preload/thread/source.h"
#include "preload/thread/thread_lifecycle.h"
#include "preload/thread/window.h"

static struct process_page before_start;

struct process process = {.page = &before_start, .start = process_start};

static void begin_image(void)
{
    process.pid = SYSCALL(SYS_getpid);
    descriptors_set_owner(process.pid);
    usage_start = (struct usage_start){.first_thread = usage_of_thread()};
    clock_start();
}

/* The caller has blocked all signals. */
static void begin_recording(struct thread *thread)
{
    thread->in_profiler = true;
    thread->origin = (struct thread_origin){.kind = THREAD_FIRST};
    process.page->is_unfinished = true;
    process.page->is_recording = true;
    environment_record(&thread->writer);
    children_begin(&thread->writer);
    decoder_failures_record(&thread->writer);
    message_record(&thread->writer);
    modules_start(&thread->writer, heap_serving_address());
    window_start(thread);
    sources_start(thread);
}

static void finish_at_exit(int status, void *unused)
{
    (void)unused;
    process_finish(DUMP_END_EXIT, status);
}

static void prepare_fork(void)
{
    directory_prepare_fork();
    heap_forking();
}

/* Under a lower limit, the library's few megabytes are likely to be ones that the program needs. */
static bool has_address_space(void)
{
    const uint64_t least = 16 << 20;
    return usage_limit(RLIMIT_AS) >= least;
}

static struct thread *prepare_first_thread(void)
{
    struct process_page *page =
        has_address_space() ? memory_map_wipe_on_fork(MIN_PAGE_BYTES) : NULL;
    sources_choose(all_sources);
    struct thread *thread =
        page && stacks_start() && thread_lifecycle_start() ? thread_acquire() : NULL;
    if (!thread) {
        message_say("there is no memory for the profiler (see ulimit -v); %s runs without it",
                    program_invocation_short_name);
        return NULL;
    }
    page->owner = process.pid;
    process.page = page;
    process.checks_pid = !memory_is_wiped_by_kernel();
    return thread;
}

static bool start_first_image(void)
{
    next_bind_string_functions();
    begin_image();
    message_start();
    if (!environment_read())
        return false;
    struct thread *thread = prepare_first_thread();
    bool has_dump = thread && dump_file_create();
    environment_export(has_dump);
    child_environment_start();
    if (!has_dump)
        return false;

    unwind_start();
    interpreters_start();
    allocator_bind();
    /* Registered before the program's handlers and the loader's, this runs after them. */
    on_exit(finish_at_exit, NULL);
    pthread_atfork(prepare_fork, NULL, process_start_forked);

    uint64_t mask = signal_mask_block_all();
    signals_reserve(handle_reserved_signal);
    begin_recording(thread);
    thread_begin(thread, mask);
    return true;
}

void process_start(void)
{
    enum process_phase unstarted = PROCESS_UNSTARTED;
    if (!atomic_compare_exchange_strong(&process.phase, &unstarted, PROCESS_STARTING))
        return;
    int saved_errno = errno;
    process.phase = start_first_image() ? PROCESS_STARTED : PROCESS_IDLE;
    errno = saved_errno;
}

/*
 * A signal handler forked while it interrupted the library. The child will return there and go on
 * writing, so it gets anonymous memory in place of the parent's dump.
 */
static void give_scratch_mappings(struct thread *thread)
{
    const struct chunk_mapping *mapping = &thread->writer.mapping;
    if (mapping->chunk)
        memory_map_at(mapping->chunk, mapping->size);
    memory_map_at(dump_header, page_size());
    keep_give_scratch();
    dump_header->stop = DUMP_STOP_NO_MEMORY;
}

static void start_forked_image(void *argument)
{
    struct thread *thread = argument;
    process.is_forked = true;
    process.is_first = false;
    begin_image();
    link_maps_after_fork();
    unwind_after_fork();
    stacks_start();
    thread_lifecycle_start();
    if (dump_file_create())
        begin_recording(thread);
}

void process_start_forked(void)
{
    if (process.phase != PROCESS_STARTED)
        return;
    uint64_t mask = signal_mask_block_all();
    struct thread *thread = thread_current;
    memory_after_fork();
    process.page->owner = SYSCALL(SYS_getpid);
    descriptors_after_fork();
    if (thread) {
        thread->signals.has_timer = false;
        thread->signals.events = NULL;
        thread->is_live = false;
    }
    if (thread && thread->in_profiler) {
        give_scratch_mappings(thread);
    } else if (process.settings.children) {
        thread_pool_after_fork(thread);
        thread = thread ? thread : thread_acquire();
        if (thread)
            work_stack_run_blocked(&thread->work_stack, start_forked_image, thread);
    }
    if (thread && process.page->is_unfinished)
        thread_begin(thread, mask);
    else
        signal_mask_restore(mask);
}

struct ending {
    struct thread *self; /* NULL if recording has stopped */
    enum dump_end end;
    int status;
};

static void finish_dump(void *argument)
{
    const struct ending *ending = argument;
    struct thread *self = ending->self;
    if (self) {
        window_is_open(self);
        thread_flush_all(self);
        children_finish(&self->writer);
        sources_finish(self);
        decoder_failures_record(&self->writer);
        message_record(&self->writer);
    }
    dump_header->ns_per_unit = clock_ns_per_unit();
    if (ending->end == DUMP_END_EXEC) {
        dump_header->process_at_exec = usage_of_process(NULL);
        dump_header->thread_at_exec = usage_of_thread();
    }
    dump_header->exit_status = ending->status & 0xff;
    dump_header->end = ending->end;

    bool is_final = ending->end == DUMP_END_EXIT;
    process.page->was_truncated = dump_file_close(self && is_final ? &self->writer.mapping : NULL);
    if (is_final) {
        process.page->is_recording = false;
        exit_summary_print();
    }
}

bool process_finish(enum dump_end end, int status)
{
    if (!process.page->is_unfinished || !process_is_own() ||
        !atomic_exchange(&process.page->is_unfinished, false))
        return false;
    struct ending ending = {thread_enter_or_borrow(), end, status};
    work_stack_run(ending.self ? &ending.self->work_stack : work_stack_current, finish_dump,
                   &ending);
    /* After an exit the thread stays in the profiler, since its chunk has been truncated. */
    if (ending.self && end == DUMP_END_EXEC)
        thread_leave(ending.self);
    return true;
}

static void reopen_dump(void *unused)
{
    (void)unused;
    dump_header->end = DUMP_END_NONE;
    dump_file_reopen(process.page->was_truncated);
    process.page->is_unfinished = true;
}

void process_resume(void)
{
    work_stack_run(work_stack_current, reopen_dump, NULL);
}
