/*
 * For a SIGEV_THREAD notification, libc starts a thread past the pthread_create hook. So the
 * function is replaced by a wrapper that first starts recording its thread.
 *
 * A notification may still start after its timer was deleted, so no state can be freed with the
 * timer. Instead each distinct function gets a wrapper of its own, for good, and the program's
 * value passes through unchanged.
 */
#include <mqueue.h>
#include <signal.h>
#include <time.h>

#include "preload/runtime/hooks/thread.h"
#include "preload/runtime/process_lifecycle.h"
#include "preload/sys/descriptors.h"
#include "preload/sys/libc.h"
#include "preload/sys/next.h"
#include "preload/sys/signal_set.h"
#include "preload/thread/thread_lifecycle.h"

typedef void notify_function(union sigval value);

#define EACH_WRAPPER(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)

enum {
    WRAPPERS = 16
};

static struct target {
    notify_function *_Atomic function; /* stored last */
    void *stack;
    size_t stack_size;
} targets[WRAPPERS];

static _Atomic size_t target_count;

static void begin_thread(const struct target *target)
{
    if (thread_current || !process_is_recording())
        return;
    struct thread *thread = thread_acquire();
    if (!thread) {
        dump_count_loss(DUMP_LOSS_THREADS);
        return;
    }
    thread->origin = (struct thread_origin){.kind = THREAD_CREATED,
                                            .routine = target->function,
                                            .stack = target->stack,
                                            .stack_size = target->stack_size};
    thread->signals.view = (struct mask_view){0};
    thread_begin(thread, signal_mask_block_all());
}

#define DEFINE_WRAPPER(index)                       \
    static void wrapper_##index(union sigval value) \
    {                                               \
        begin_thread(&targets[index]);              \
        targets[index].function(value);             \
    }
EACH_WRAPPER(DEFINE_WRAPPER)

#define LIST_WRAPPER(index) wrapper_##index,
static notify_function *const wrappers[WRAPPERS] = {EACH_WRAPPER(LIST_WRAPPER)};

/* Returns the function itself once all wrappers are taken. */
static notify_function *wrapper_for(notify_function *function, const pthread_attr_t *attributes)
{
    struct thread_origin origin = {0};
    thread_origin_find_stack(attributes, &origin);
    for (size_t i = 0; i < WRAPPERS; i++) {
        if (targets[i].function == function && targets[i].stack == origin.stack &&
            targets[i].stack_size == origin.stack_size)
            return wrappers[i];
    }
    size_t index = target_count++;
    if (index >= WRAPPERS)
        return function;
    targets[index].stack = origin.stack;
    targets[index].stack_size = origin.stack_size;
    targets[index].function = function;
    return wrappers[index];
}

/* Whether `*copy` is to be used in place of `event`. libc reads all that this reads. */
static bool wrap(const struct sigevent *event, struct sigevent *copy)
{
    if (!event || event->sigev_notify != SIGEV_THREAD || !event->sigev_notify_function)
        return false;
    process_start();
    if (!process_is_recording())
        return false;
    if (libc_is_single_threaded())
        descriptors_grow_table();
    *copy = *event;
    copy->sigev_notify_function =
        wrapper_for(event->sigev_notify_function, event->sigev_notify_attributes);
    return true;
}

EXPORT int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    struct sigevent copy;
    return NEXT(timer_create)(clock, wrap(event, &copy) ? &copy : event, timer);
}

EXPORT int mq_notify(mqd_t queue, const struct sigevent *event)
{
    struct sigevent copy;
    return NEXT(mq_notify)(queue, wrap(event, &copy) ? &copy : event);
}
