/*
 * Thread creation. A thread's end needs no hook: the destructor of a thread-specific key sees it.
 */
#include "preload/runtime/hooks/thread.h"

#include <pthread.h>
#include <threads.h>

#include "preload/runtime/process_lifecycle.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/libc.h"
#include "preload/sys/next.h"
#include "preload/sys/signal_set.h"
#include "preload/thread/backtrace.h"
#include "preload/thread/thread_lifecycle.h"

void thread_origin_find_stack(const pthread_attr_t *attributes, struct thread_origin *origin)
{
    pthread_attr_t defaults;
    if (!attributes) {
        pthread_attr_init(&defaults);
        attributes = &defaults;
    }
    /* Without a stack of the program's, glibc reports the address 0 less the size. */
    void *stack = NULL;
    size_t size = 0;
    pthread_attr_getstack(attributes, &stack, &size);
    pthread_attr_getstacksize(attributes, &origin->stack_size);
    origin->stack = size && (uintptr_t)stack + size != 0 ? stack : NULL;
}

/* The state for a thread that is about to be created, or NULL. */
static struct thread *prepare(void *routine, void *argument, const pthread_attr_t *attributes,
                              const struct caller *caller)
{
    if (process.phase == PROCESS_UNSTARTED)
        process_start();
    if (!process_is_recording())
        return NULL;
    if (libc_is_single_threaded())
        descriptors_grow_table();
    struct thread *thread = thread_acquire();
    if (!thread) {
        dump_count_loss(DUMP_LOSS_THREADS);
        return NULL;
    }
    thread->origin =
        (struct thread_origin){.kind = THREAD_CREATED, .routine = routine, .argument = argument};
    thread_origin_find_stack(attributes, &thread->origin);
    thread->signals.view = thread_current ? thread_current->signals.view : (struct mask_view){0};

    struct thread *creator = thread_enter_or_adopt();
    if (creator) {
        thread->origin.creator = creator->number;
        thread->origin.creator_stack =
            stack_of_caller_with_hash(creator, caller, &thread->origin.creator_hash);
        thread_leave(creator);
    }
    return thread;
}

/* It ends in a tail call, so no frame of the library stays under the thread's own. */
static void *run_thread(void *argument)
{
    struct thread *thread = argument;
    thread_begin(thread, signal_mask_block_all());
    void *(*routine)(void *) = thread->origin.routine;
    return routine(thread->origin.argument);
}

static int run_c11_thread(void *argument)
{
    struct thread *thread = argument;
    thread_begin(thread, signal_mask_block_all());
    thrd_start_t routine = thread->origin.routine;
    return routine(thread->origin.argument);
}

EXPORT int pthread_create(pthread_t *handle, const pthread_attr_t *attributes,
                          void *(*routine)(void *), void *argument)
{
    struct thread *thread = prepare(routine, argument, attributes, &THIS_CALLER());
    if (!thread)
        return NEXT(pthread_create)(handle, attributes, routine, argument);
    int error = NEXT(pthread_create)(handle, attributes, run_thread, thread);
    if (error)
        thread_release(thread);
    return error;
}

EXPORT int thrd_create(thrd_t *handle, thrd_start_t routine, void *argument)
{
    struct thread *thread = prepare(routine, argument, NULL, &THIS_CALLER());
    if (!thread)
        return NEXT(thrd_create)(handle, routine, argument);
    int result = NEXT(thrd_create)(handle, run_c11_thread, thread);
    if (result != thrd_success)
        thread_release(thread);
    return result;
}
