#include "preload/sources/heap/heap.h"

#include <gnu/libc-version.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "preload/dump/kept_heap.h"
#include "preload/dump/modules.h"
#include "preload/dump/ring.h"
#include "preload/sources/faults/faults.h"
#include "preload/sources/heap/state.h"
#include "preload/sources/residency/residency.h"
#include "preload/sys/libc.h"
#include "preload/sys/next.h"
#include "preload/thread/backtrace.h"
#include "preload/thread/source.h"
#include "preload/thread/thread_lifecycle.h"
#include "preload/thread/window.h"

enum {
    /* From this size on every block is recorded, so that its pages have a known owner. */
    LARGE_BLOCK = 128 << 10,
    /* The countdown while the heap is not recorded, which makes the slow path rare. */
    IDLE_COUNTDOWN = 1 << 30,
};

THREAD_LOCAL struct heap_counter heap_counter;

static struct {
    bool is_on;
    bool is_exact;
    bool is_auto;
    uint64_t always_sampled;
    uintptr_t allocator_address;
    struct address_range allocator; /* empty for libc */
} heap;

uintptr_t heap_allocator_address(void)
{
    if (!heap.allocator_address)
        heap.allocator_address = (uintptr_t)next_find("malloc");
    return heap.allocator_address;
}

static struct address_range libc_range(void)
{
    return modules_range_of(gnu_get_libc_version());
}

bool heap_hooks_come_first(void)
{
    return modules_is_own_code((uintptr_t)next_find_first("malloc"));
}

uintptr_t heap_serving_address(void)
{
    static uintptr_t first;
    if (!first)
        first = (uintptr_t)next_find_first("malloc");
    return modules_is_own_code(first) ? heap_allocator_address() : first;
}

bool heap_is_allocator_code(uintptr_t address)
{
    return address_range_holds(heap.allocator, address);
}

static void start(struct thread *thread)
{
    (void)thread;
    uint64_t period = process.settings.heap_period;
    heap.always_sampled = MIN((period + 3) / 4, LARGE_BLOCK);
    heap.is_exact = period == 0;
    heap.is_auto = process.settings.heap_is_auto;
    if (heap.is_auto)
        dump_header->flags |= DUMP_HEAP_AUTO;
    dump_header->heap_period = period;
    dump_header->heap_always = heap.always_sampled;
    if (process.is_forked)
        return;
    if (!address_range_holds(libc_range(), heap_allocator_address()))
        heap.allocator = modules_range_of((const void *)heap_allocator_address());
    areas_start(!heap.allocator.end);
    if (heap.is_exact)
        sampled_blocks_hold_all();
    heap.is_on = true;
}

static void begin_thread(struct thread *thread)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    heap_sampler_begin(&state->sampler, thread, heap.always_sampled);
}

/*
 * Other libraries' constructors run before this one's, so their first allocation starts the
 * profiler. An allocation by libc, the loader or an allocator must not: the caller may hold a lock
 * or be half initialized.
 */
static bool may_start_from(uintptr_t caller)
{
    return environ && heap_hooks_come_first() && !address_range_holds(libc_range(), caller) &&
           getauxval(AT_BASE) &&
           !address_range_holds(modules_range_of((const void *)getauxval(AT_BASE)), caller) &&
           !address_range_holds(modules_range_of((const void *)heap_allocator_address()), caller) &&
           modules_range_of((const void *)caller).end;
}

/*
 * For a thread that has ended or has no state. Drawing a new gap for each block is unbiased,
 * because the exponential distribution is memoryless.
 */
static struct thread *borrow_with_gap(void)
{
    struct thread *thread = thread_borrow();
    if (thread)
        begin_thread(thread);
    return thread;
}

static NOINLINE struct thread *enter_slow_path(uintptr_t caller)
{
    if (process.phase == PROCESS_UNSTARTED && may_start_from(caller))
        process.start();
    if (process.phase < PROCESS_STARTED)
        return NULL;
    struct thread *thread = thread_enter_or_adopt();
    if (heap.is_on && process_is_recording())
        return thread || thread_current ? thread : borrow_with_gap();
    heap_set_countdown(IDLE_COUNTDOWN);
    if (thread)
        thread_leave(thread);
    return NULL;
}

static ALWAYS_INLINE void write_free(struct thread *thread, void *block, uint8_t kind)
{
    if (ring_is_on())
        kept_heap_remove(&thread->writer, (uintptr_t)block);
    if (UNLIKELY(!writer_put_free(&thread->writer, kind, (uintptr_t)block)))
        dump_count_loss(DUMP_LOSS_FREES);
}

/* `doublings` are those of the period that the block was sampled with. */
static ALWAYS_INLINE bool write_allocation(struct thread *thread, void *block, size_t size,
                                           uint32_t stack, uint8_t kind, uint64_t doublings)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    bool is_written =
        (heap.is_exact || sampled_blocks_add(block)) &&
        writer_put_allocation(&thread->writer, kind, (uintptr_t)block, stack,
                              size | doublings << DUMP_DOUBLINGS_SHIFT, !libc_is_single_threaded());
    if (UNLIKELY(!is_written)) {
        dump_count_loss(DUMP_LOSS_ALLOCATIONS);
        return false;
    }
    if (ring_is_on())
        kept_heap_add(&thread->writer, (uintptr_t)block, size, stack,
                      size < heap.always_sampled ? process.settings.heap_period << doublings : 0);
    state->last_block = block;
    state->last_count = heap_counter.count;
    if (LIKELY(!((uintptr_t)block & DUMP_POOL_BLOCK)))
        residency_allocated(thread, block, size, stack);
    if (size >= LARGE_BLOCK)
        faults_expect(thread, size);
    return true;
}

/* Deferred frees are written first: the thread's own, and any of this address. */
static void write_deferred_frees(struct thread *thread, void *block)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    repeats_flush(&state->repeats, &thread->writer);
    if (repeats_are_used && repeats_take_over((uintptr_t)block) && sampled_blocks_remove(block))
        write_free(thread, block, DUMP_FREE);
}

static NOINLINE void record_large(struct thread *thread, void *block, size_t size,
                                  const struct caller *caller, uint8_t kind)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    write_deferred_frees(thread, block);
    size = MIN(size, (UINT64_C(1) << DUMP_DOUBLINGS_SHIFT) - 1);
    uint32_t stack = stack_of_caller(thread, caller);
    if (write_allocation(thread, block, size, stack, kind, 0) && heap.is_auto && stack &&
        !thread->is_borrowed && !watch_may_start_at((uintptr_t)block))
        repeats_offer(&state->repeats, thread, (uintptr_t)block, size, stack, caller);
}

static NOINLINE void record_small(struct thread *thread, void *block, size_t size,
                                  const struct caller *caller, uint8_t kind)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    struct heap_sampler *sampler = &state->sampler;
    struct heap_sample sample;
    if (!heap_sampler_takes(sampler, thread, size, heap.always_sampled, &sample) ||
        !window_is_open(thread))
        return;
    uint64_t start_ns = heap.is_auto ? clock_monotonic_ns() : 0;
    uint32_t stack = stack_of_caller(thread, caller);
    if (!heap.is_auto || heap_sampler_keeps(sampler, thread, stack, &sample)) {
        if (sample.doublings)
            dump_mark_thinned();
        write_deferred_frees(thread, block);
        write_allocation(thread, block, size, stack, kind, sample.doublings);
    }
    if (heap.is_auto)
        heap_budget_spend(&sampler->time, clock_monotonic_ns() - start_ns);
}

static ALWAYS_INLINE void sample(struct thread *thread, void *block, size_t size,
                                 const struct caller *caller, uint8_t kind)
{
    if (size < heap.always_sampled)
        record_small(thread, block, size, caller, kind);
    else if (!window_is_open(thread))
        return;
    else if (heap.is_exact)
        write_allocation(thread, block, size, stack_of_caller(thread, caller), kind, 0);
    else
        record_large(thread, block, size, caller, kind);
}

static NOINLINE void record_allocation(void *block, size_t size, const struct caller *caller,
                                       uint8_t kind)
{
    /* An allocator may implement one function by calling another. Only the outer call counts. */
    if (UNLIKELY(heap_is_allocator_code(caller->pc) || modules_is_own_code(caller->pc)))
        return;
    heap_count(size);
    struct thread *thread = heap.is_on ? thread_enter() : NULL;
    if (UNLIKELY(!thread) && !(thread = enter_slow_path(caller->pc)))
        return;
    sample(thread, block, size, caller, kind);
    if (UNLIKELY(thread->is_borrowed))
        heap_set_countdown(0);
    thread_leave(thread);
}

/* The thread, if it may have a block that repeats. Then that is its own, and not borrowed. */
static ALWAYS_INLINE struct thread *enter_for_repeat(void)
{
    struct thread *thread = thread_current;
    if (!repeats_are_used || !thread || thread->in_profiler)
        return NULL;
    thread_set_in_profiler(thread);
    return thread;
}

static ALWAYS_INLINE bool count_repeat(void *block, size_t size, const struct caller *caller,
                                       uint8_t kind)
{
    struct thread *thread = enter_for_repeat();
    if (!thread)
        return false;
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    bool is_counted = process_is_recording() && window_is_open(thread) &&
                      repeats_count(&state->repeats, thread, (uintptr_t)block, size, caller, kind);
    if (is_counted) {
        heap_count(size);
        state->last_count = heap_counter.count;
    }
    thread_clear_in_profiler(thread);
    return is_counted;
}

void heap_allocated(void *block, size_t size, const struct caller *caller, uint8_t kind)
{
    if (block && !(size >= LARGE_BLOCK && count_repeat(block, size, caller, kind)))
        record_allocation(block, size, caller, kind);
}

static ALWAYS_INLINE bool defer_free(void *block)
{
    struct thread *thread = enter_for_repeat();
    if (!thread)
        return false;
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    bool is_deferred =
        repeats_defer_free(&state->repeats, (uintptr_t)block, heap_is_temporary(state, block));
    thread_clear_in_profiler(thread);
    return is_deferred;
}

static NOINLINE bool record_free(void *block)
{
    if (UNLIKELY(repeats_are_used))
        repeats_take_over((uintptr_t)block);
    if (!heap.is_exact && !sampled_blocks_remove(block))
        return false;
    struct thread *thread = thread_enter_or_borrow();
    if (UNLIKELY(!thread))
        return false;
    residency_freeing(thread, block);
    bool is_temporary =
        heap_is_temporary(thread->source_state[SOURCE_HEAP], block) && !thread->is_borrowed;
    write_free(thread, block, is_temporary ? DUMP_FREE_TEMPORARY : DUMP_FREE);
    thread_leave(thread);
    return true;
}

bool heap_freeing(void *block)
{
    return block && (defer_free(block) || record_free(block));
}

/* If another thread has been given the old address already, it has recorded the free. */
void heap_moved(void *block, void *moved, size_t size, struct caller caller)
{
    if (moved)
        defer_free(block);
    heap_allocated(moved, size, &caller, DUMP_REALLOC);
}

void heap_free_failed(void *block)
{
    struct thread *thread = thread_enter_or_borrow();
    if (!thread)
        return;
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    if (!repeats_undo_free(&state->repeats, (uintptr_t)block) &&
        (heap.is_exact || sampled_blocks_add(block)))
        WRITE_RECORD(&thread->writer, DUMP_REALLOC_FAILED, .address = (uintptr_t)block);
    thread_leave(thread);
}

static void flush_thread(struct thread *self, struct thread *thread)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    repeats_flush(&state->repeats, &self->writer);
}

static void end_thread(struct thread *thread)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    repeats_drop(&state->repeats);
}

static void on_interrupt(struct thread *thread, struct interrupt *interrupt)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    if (!interrupt->is_tick)
        return;
    heap_budget_earn(&state->sampler.time, interrupt->ticked_ns);
    heap_budget_earn(&state->sampler.size, interrupt->ticked_ns);
    if (!interrupt->in_profiler)
        repeats_tick(&state->repeats, &thread->writer);
}

void heap_forking(void)
{
    struct thread *thread = heap.is_on ? thread_enter() : NULL;
    if (!thread)
        return;
    flush_thread(thread, thread);
    WRITE_RECORD(&thread->writer, DUMP_FORK);
    thread_leave(thread);
}

const struct source heap_source = {
    .modes = DUMP_MODE_HEAP,
    .thread_state_size = sizeof(struct heap_state),
    .start = start,
    .begin_thread = begin_thread,
    .interrupt = on_interrupt,
    .flush_thread = flush_thread,
    .end_thread = end_thread,
};
