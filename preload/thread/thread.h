/*
 * The library's state for each thread. A thread is in the profiler while it runs a hook or the
 * sampling handler. The `in_profiler` flag guards its writer and unwinder against reentrant use.
 * Everything here may be called in a handler or a hook.
 */
#ifndef PROFINJ_THREAD_THREAD_H
#define PROFINJ_THREAD_THREAD_H

#include "preload/dump/process.h"
#include "preload/dump/stacks.h"
#include "preload/dump/writer.h"
#include "preload/sys/memory.h"
#include "preload/sys/work_stack.h"
#include "preload/thread/signal_state.h"
#include "preload/thread/source_id.h"
#include "preload/unwind/unwind.h"

enum {
    /* Each takes up to two of the 65,530 mappings that a process may have. */
    MAX_THREADS = 10240
};

/* For interrupt_may_walk(). */
struct walk_budget {
    bool is_slow;        /* the last walk was slow */
    uint64_t repaid_ns;  /* the thread's CPU time at which slow walks are within their share */
    uint32_t stack;      /* of the last walk */
    uint32_t generation; /* of the stack cache, at that walk */
};

enum thread_kind {
    THREAD_FIRST,   /* the one that started the library, or that forked */
    THREAD_CREATED, /* through a hook */
    THREAD_ADOPTED, /* first seen in a hook, when it was already running */
};

/* How a thread was created. */
struct thread_origin {
    enum thread_kind kind;
    void *routine;
    void *argument;
    uint32_t creator;
    uint32_t creator_stack;
    uint64_t creator_hash; /* of that stack */
    void *stack;           /* where the program supplied it */
    size_t stack_size;
};

/* Never freed: a new thread reuses the state of one that has ended, with its chunk of the dump. */
struct thread {
    bool in_profiler;
    bool is_borrowed;  /* from thread_borrow() */
    uintptr_t hook_sp; /* the stack pointer when `in_profiler` was set */
    struct writer writer;
    struct work_stack work_stack;
    struct unwinder *unwinder;
    struct stack_memo memo;
    struct script_stack *script_stack; /* NULL until an interpreter's frames are walked */
    struct walk_budget shallow_walks, deep_walks;
    uint64_t random;
    void *source_state[SOURCE_COUNT]; /* NULL for a source that is off */

    _Atomic bool is_live; /* set after the fields below, which hold while it is */
    uint32_t number;      /* in the dump; never used again */
    uint32_t tid;
    uint32_t proc_tid;          /* in wall mode: its id in the pid namespace of /proc */
    uintptr_t handle;           /* its pthread_t */
    uint64_t start_ns;          /* on the monotonic clock */
    struct address_range stack; /* empty where unknown */
    struct thread_origin origin;
    struct dump_usage inherited; /* what it used in an earlier image of the process */
    uint64_t name_hash;
    uint32_t exit_rounds;

    struct thread_signals signals;
    struct thread *next; /* in the list of all states, live or not */
    struct thread *_Atomic next_free;
};

extern HIDDEN THREAD_LOCAL struct thread *thread_current;

/* Signal fences, here and below: the flag guards against this thread's handlers. */
static ALWAYS_INLINE void thread_set_in_profiler(struct thread *thread)
{
    thread->hook_sp = arch_sp();
    thread->in_profiler = true;
    atomic_signal_fence(memory_order_seq_cst);
}

static ALWAYS_INLINE void thread_clear_in_profiler(struct thread *thread)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->in_profiler = false;
}

/* Sets `in_profiler`. NULL if it is set already, the thread has no state, or nothing records. */
static ALWAYS_INLINE struct thread *thread_enter(void)
{
    struct thread *thread = thread_current;
    if (UNLIKELY(!thread || thread->in_profiler || !process_is_recording()))
        return NULL;
    thread_set_in_profiler(thread);
    return thread;
}

/*
 * Takes state from the pool, whose events belong to no thread: for records that must not be lost
 * when thread_enter() fails, and for the library's own thread. NULL if nothing records or memory is
 * short.
 */
struct thread *thread_borrow(void);

static ALWAYS_INLINE struct thread *thread_enter_or_borrow(void)
{
    struct thread *thread = thread_enter();
    return LIKELY(thread) ? thread : thread_borrow();
}

/* Returns state to the pool. */
void thread_release(struct thread *thread);

/* Ends thread_enter() or thread_borrow(). */
static ALWAYS_INLINE void thread_leave(struct thread *thread)
{
    thread_clear_in_profiler(thread);
    if (UNLIKELY(thread->is_borrowed))
        thread_release(thread);
}

/* Clears `in_profiler` and resets half-done work, when a signal handler jumps out of a hook. */
void thread_abandon(struct thread *thread);

/* Calls a function on the thread's work stack of 128 KB. The caller is in the profiler. */
static inline void thread_run(struct thread *thread, void (*function)(void *), void *argument)
{
    work_stack_run(&thread->work_stack, function, argument);
}

/* The most threads that the process has had at once. */
unsigned thread_pool_size(void);

/* The head of the list that `next` links. */
struct thread *thread_first(void);

/* State from the pool, or NULL. */
struct thread *thread_acquire(void);

/* In a forked child: forgets all threads but `survivor`, which may be NULL. */
void thread_pool_after_fork(struct thread *survivor);

/* 64 random bits, by SplitMix64. */
static inline uint64_t thread_random(struct thread *thread)
{
    uint64_t bits = thread->random += HASH_MULTIPLIER;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

#endif
