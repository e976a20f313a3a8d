/* Each thread's exact allocations and bytes, which the heap's fast path keeps in any mode. */
#include "preload/sources/heap/heap.h"
#include "preload/thread/source.h"

struct allocated_state {
    const struct heap_counter *counter;
    struct heap_totals written;
};

static void start(struct thread *thread)
{
    (void)thread;
    if (!heap_hooks_come_first())
        dump_header->flags |= DUMP_ALLOCATOR_UNSEEN;
}

static void begin_thread(struct thread *thread)
{
    struct allocated_state *state = thread->source_state[SOURCE_ALLOCATED];
    *state = (struct allocated_state){&heap_counter, heap_thread_totals()};
}

static void flush_thread(struct thread *self, struct thread *thread)
{
    struct allocated_state *state = thread->source_state[SOURCE_ALLOCATED];
    /* Another thread may exit meanwhile, which frees its thread-local storage. */
    struct heap_counter counter;
    if (thread == thread_current)
        counter = heap_counter;
    else if (!memory_read((uintptr_t)state->counter, &counter, sizeof counter) || !thread->is_live)
        return;
    struct heap_totals now = heap_totals_of(&counter);
    if (now.count > state->written.count)
        WRITE_RECORD(&self->writer, DUMP_ALLOCATED, .blocks = now.count - state->written.count,
                     .bytes = SATURATING_SUB(now.bytes, state->written.bytes));
    state->written = now;
}

const struct source allocated_source = {
    .thread_state_size = sizeof(struct allocated_state),
    .start = start,
    .begin_thread = begin_thread,
    .flush_thread = flush_thread,
};
