/*
 * Keeps a thread's frames mapped while it reads them in place. Two kinds of thread free the frames
 * of another: the one that finalizes the interpreter, and one to which an embedding program has
 * lent that thread's PyThreadState. Once either is seen, no more pins are given.
 */
#include <pthread.h>

#include "preload/languages/python/python.h"
#include "preload/sys/next.h"

/* A forked child has none of the threads that hold pins, so the count is wiped for it. */
static _Atomic uint32_t *pin_count;
static _Atomic bool has_lent_state;
static uintptr_t (*running_state)(void);

void python_pins_start(void)
{
    running_state =
        next_find_in(python.map, python.layout.minor < 13 ? "_PyThreadState_UncheckedGet"
                                                          : "PyThreadState_GetUnchecked");
    if (running_state)
        pin_count = memory_map_wipe_on_fork(MIN_PAGE_BYTES);
}

bool python_has_pins(void)
{
    return pin_count;
}

static bool others_may_free_frames(void)
{
    return has_lent_state || python.is_finalizing();
}

bool python_pin_frames(void)
{
    if (!pin_count || others_may_free_frames())
        return false;
    ++*pin_count;
    /* Pairs with the fence in python_may_be_pinned(): at least one side sees the other. */
    atomic_thread_fence(memory_order_seq_cst);
    if (!others_may_free_frames())
        return true;
    python_unpin_frames();
    return false;
}

void python_unpin_frames(void)
{
    --*pin_count;
}

static void note_if_lent(void *state)
{
    struct memory_reader reader;
    memory_reader_init(&reader);
    uintptr_t owner = python_read(&reader, (uintptr_t)state + python.layout.offsets.thread_id);
    if (owner != (uintptr_t)pthread_self())
        has_lent_state = true;
}

bool python_may_be_pinned(void)
{
    /* A pin may outlast finalization, and the start of the next interpreter. */
    static _Atomic bool was_pinned;
    if (!pin_count)
        return false;
    /* The two also differ in a subinterpreter, and while a thread ends. */
    uintptr_t state = running_state();
    if (state && state != python.own_thread_state() && !has_lent_state)
        work_stack_run(work_stack_current, note_if_lent, (void *)state);
    if (!others_may_free_frames() && !was_pinned)
        return false;
    atomic_thread_fence(memory_order_seq_cst);
    bool is_pinned = *pin_count > 0;
    was_pinned = is_pinned;
    return is_pinned;
}
