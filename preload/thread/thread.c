/* The pool of thread states. For the start and end of a thread, see thread_lifecycle.c. */
#include "preload/thread/thread.h"

#include "preload/thread/source.h"

enum {
    WORK_STACK_BYTES = 128 << 10,
    /* The program's own handlers may run here too; see altstack.h. */
    SIGNAL_STACK_BYTES = 256 << 10,
    /* A pointer leaves this many bits for a tag, against the ABA problem of the free list. */
    TAG_SHIFT = 48,
};

THREAD_LOCAL struct thread *thread_current;

static struct thread *_Atomic all_threads;
static _Atomic uint64_t free_threads;
static _Atomic unsigned thread_count;

static size_t cache_align(size_t size)
{
    return (size + 63) & ~(size_t)63;
}

/* The work stack ends in the page where the state begins, so a short thread touches that alone. */
static struct thread *thread_create(void)
{
    uint32_t depth = process.settings.depth;
    size_t thread_at = SIGNAL_STACK_BYTES + WORK_STACK_BYTES + MIN_PAGE_BYTES / 2;
    size_t sources_at = thread_at + cache_align(sizeof(struct thread));
    size_t unwinder_at = sources_at + cache_align(sources_state_size());
    size_t ids_at = unwinder_at + cache_align(unwinder_size(depth));
    char *memory = memory_map(ids_at + (depth + 2) * sizeof(uint32_t));
    if (!memory)
        return NULL;

    struct thread *thread = (struct thread *)(memory + thread_at);
    thread->signals.own_stack =
        (struct address_range){(uintptr_t)memory, (uintptr_t)memory + SIGNAL_STACK_BYTES};
    thread->work_stack.top = thread;
    sources_place_state(thread, memory + sources_at);
    thread->memo.ids = (uint32_t *)(memory + ids_at);
    thread->unwinder = unwinder_init(memory + unwinder_at, depth);

    thread->next = all_threads;
    while (!atomic_compare_exchange_weak(&all_threads, &thread->next, thread)) {
    }
    return thread;
}

static struct thread *untag(uint64_t head)
{
    return (struct thread *)(head & ((UINT64_C(1) << TAG_SHIFT) - 1));
}

static uint64_t retag(uint64_t head, const struct thread *thread)
{
    return ((head >> TAG_SHIFT) + 1) << TAG_SHIFT | (uintptr_t)thread;
}

struct thread *thread_acquire(void)
{
    uint64_t head = free_threads;
    while (untag(head)) {
        if (atomic_compare_exchange_weak(&free_threads, &head, retag(head, untag(head)->next_free)))
            return untag(head);
    }
    struct thread *thread = thread_count < MAX_THREADS ? thread_create() : NULL;
    if (thread)
        thread_count++;
    return thread;
}

void thread_release(struct thread *thread)
{
    thread->in_profiler = false;
    thread->is_borrowed = false;
    uint64_t head = free_threads;
    do
        thread->next_free = untag(head);
    while (!atomic_compare_exchange_weak(&free_threads, &head, retag(head, thread)));
}

struct thread *thread_borrow(void)
{
    struct thread *thread = process_is_recording() ? thread_acquire() : NULL;
    if (!thread)
        return NULL;
    thread->in_profiler = true;
    thread->is_borrowed = true;
    writer_set_context(&thread->writer, 0, 0);
    unwinder_set_stack(thread->unwinder, 0, 0);
    return thread;
}

void thread_abandon(struct thread *thread)
{
    if (!process_is_recording())
        return;
    /* A record may be half written. The next chunk begins afresh, and small. */
    thread->writer.limit = thread->writer.cursor;
    thread->writer.chunk_count = 0;
    thread->memo.count = 0;
    unwinder_set_stack(thread->unwinder, thread->stack.start, thread->stack.end);
    thread_leave(thread);
}

unsigned thread_pool_size(void)
{
    return thread_count;
}

struct thread *thread_first(void)
{
    return all_threads;
}

/* The other threads' memory stays mapped: touching it would only make the kernel copy it. */
void thread_pool_after_fork(struct thread *survivor)
{
    free_threads = 0;
    all_threads = survivor;
    thread_count = survivor != NULL;
    if (survivor) {
        survivor->next = NULL;
        survivor->writer = (struct writer){0};
    }
}
