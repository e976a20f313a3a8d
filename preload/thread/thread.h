/*
 * What the library keeps for each thread. A thread is `entered` while the library works on it, in
 * a hook or a handler; that keeps a second use of its writer and unwinder out. Everything here may
 * be called in a handler or a hook.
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
struct walk_pace {
    bool is_slow;       /* the last walk was */
    uint64_t repaid_ns; /* when, on the thread's clock, the program has had its share again */
};

enum thread_kind {
    THREAD_FIRST,   /* the one that started the library, or that forked */
    THREAD_CREATED, /* through a hook */
    THREAD_ADOPTED, /* met when it had run for a while */
};

/* How a thread came to be. */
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

/* Never freed: an ended thread's is used again, along with its chunk of the dump. */
struct thread {
    bool in_profiler;
    bool is_borrowed;     /* stands in for a thread that has no state, or is entered already */
    uintptr_t entered_sp; /* about where the hook that entered it has its frame */
    struct writer writer;
    struct work_stack work_stack;
    struct unwinder *unwinder;
    struct stack_memo memo;
    struct walk_pace pace;
    uint64_t random;
    void *source_state[SOURCE_COUNT]; /* NULL for a source that is off */

    _Atomic bool is_live; /* set after the fields below, which hold while it is */
    uint32_t number;      /* in the dump; never used again */
    uint32_t tid;
    uint64_t start_ns;          /* on the monotonic clock */
    struct address_range stack; /* empty where unknown */
    struct thread_origin origin;
    struct dump_usage inherited; /* what it used in an earlier image of the process */
    uint64_t name_hash;
    uint32_t exit_rounds;

    struct thread_signals signals;
    struct thread *next; /* of all that there are, live or not */
    struct thread *_Atomic next_free;
};

extern HIDDEN THREAD_LOCAL struct thread *thread_current;

/* Enters the calling thread. NULL if it has no state, is entered already, or nothing records. */
static ALWAYS_INLINE struct thread *thread_enter(void)
{
    struct thread *thread = thread_current;
    if (UNLIKELY(!thread || thread->in_profiler || !process_is_recording()))
        return NULL;
    thread->entered_sp = arch_sp();
    thread->in_profiler = true;
    atomic_signal_fence(memory_order_seq_cst);
    return thread;
}

/*
 * Enters spare state, whose events belong to no thread: for records that must not be lost, and for
 * a thread of the library's own. NULL if nothing records or memory is short.
 */
struct thread *thread_borrow(void);

static ALWAYS_INLINE struct thread *thread_enter_or_borrow(void)
{
    struct thread *thread = thread_enter();
    return LIKELY(thread) ? thread : thread_borrow();
}

/* Returns state to the pool. */
void thread_release(struct thread *thread);

/* Ends any of the above. */
static ALWAYS_INLINE void thread_leave(struct thread *thread)
{
    atomic_signal_fence(memory_order_seq_cst);
    thread->in_profiler = false;
    if (UNLIKELY(thread->is_borrowed))
        thread_release(thread);
}

/* Leaves the calling thread for a hook that was interrupted anywhere, and will never go on. */
void thread_abandon(struct thread *thread);

/* Calls a function on an entered thread's work stack of 128 KB, signals blocked and errno kept. */
static inline void thread_run(struct thread *thread, void (*function)(void *), void *argument)
{
    work_stack_run(&thread->work_stack, function, argument);
}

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
