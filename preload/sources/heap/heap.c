#include "preload/sources/heap/heap.h"

#include <gnu/libc-version.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "preload/dump/kept_heap.h"
#include "preload/dump/modules.h"
#include "preload/dump/ring.h"
#include "preload/sources/faults/faults.h"
#include "preload/sources/heap/budget.h"
#include "preload/sources/heap/repeats.h"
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

struct heap_state {
    uint64_t gap_after_countdown; /* bytes from there to the next sample */
    void *last_block;             /* the last one recorded */
    uint64_t last_count;          /* heap_counter.count just after it */
    unsigned doublings;           /* of the period that the gap was drawn with */
    struct heap_budget budget;
    struct repeats repeats;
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

/*
 * The bytes until the next sample, exponentially distributed: -ln(u) periods. The logarithm is
 * computed bit by bit in integers, to leave the program's floating-point flags and traps alone.
 */
static uint64_t draw_gap(struct thread *thread)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    state->doublings = state->budget.doublings;
    const int fraction_bits = 24;
    const uint64_t ln_2 = 0xb17217f8; /* times 2^32 */
    uint64_t uniform = thread_random(thread) | 1;
    int zeros = __builtin_clzll(uniform);
    uint64_t mantissa = uniform << zeros >> 32; /* from 1 to 2, times 2^31 */
    uint64_t fraction = 0;
    for (int i = 0; i < fraction_bits; i++) {
        mantissa = mantissa * mantissa >> 31;
        uint64_t carry = mantissa >> 32;
        fraction = fraction << 1 | carry;
        mantissa >>= carry;
    }
    uint64_t minus_log_2 = ((uint64_t)(zeros + 1) << fraction_bits) - fraction;
    return (unsigned __int128)(minus_log_2 * ln_2) * process.settings.heap_period >>
           (fraction_bits + 32 - state->doublings);
}

/* The countdown is kept short, so that a large block always reaches the slow path. */
static void set_gap(struct heap_state *state, uint64_t gap)
{
    heap_set_countdown(MIN(gap, heap.always_sampled));
    state->gap_after_countdown = gap - heap_counter.countdown;
}

static void begin_thread(struct thread *thread)
{
    set_gap(thread->source_state[SOURCE_HEAP], heap.is_exact ? 0 : draw_gap(thread));
}

static bool is_sampled(struct thread *thread, size_t size)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    uint64_t gap = heap_counter.countdown + state->gap_after_countdown;
    if (size >= heap.always_sampled)
        return true;
    set_gap(state, size < gap ? gap - size - 1 : draw_gap(thread));
    return size >= gap;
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

/* Returns the stack. `doublings` are those of the period that the block was sampled with. */
static ALWAYS_INLINE uint32_t write_allocation(struct thread *thread, void *block, size_t size,
                                               const struct caller *caller, uint8_t kind,
                                               uint64_t doublings)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    uint32_t stack = stack_of_caller(thread, caller);
    bool is_written =
        (heap.is_exact || sampled_blocks_add(block)) &&
        writer_put_allocation(&thread->writer, kind, (uintptr_t)block, stack,
                              size | doublings << DUMP_DOUBLINGS_SHIFT, !libc_is_single_threaded());
    if (UNLIKELY(!is_written)) {
        dump_count_loss(DUMP_LOSS_ALLOCATIONS);
        return 0;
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
    return stack;
}

/* Deferred frees are written first: the thread's own, and any of this address. */
static NOINLINE void write_on_budget(struct thread *thread, void *block, size_t size,
                                     const struct caller *caller, uint8_t kind, unsigned doublings)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    repeats_flush(&state->repeats, &thread->writer);
    if (repeats_are_used && repeats_take_over((uintptr_t)block) && sampled_blocks_remove(block))
        write_free(thread, block, DUMP_FREE);
    bool is_large = size >= heap.always_sampled;
    if (is_large)
        doublings = 0;
    else if (doublings)
        dump_mark_thinned();
    uint64_t start_ns = is_large ? 0 : clock_monotonic_ns();
    size = MIN(size, (UINT64_C(1) << DUMP_DOUBLINGS_SHIFT) - 1);
    uint32_t stack = write_allocation(thread, block, size, caller, kind, doublings);
    if (thread->is_borrowed)
        return;
    if (!is_large)
        heap_budget_spend(&state->budget, clock_monotonic_ns() - start_ns);
    else if (stack && !watch_may_start_at((uintptr_t)block))
        repeats_offer(&state->repeats, thread, (uintptr_t)block, size, stack, caller);
}

static ALWAYS_INLINE void sample(struct thread *thread, void *block, size_t size,
                                 const struct caller *caller, uint8_t kind)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    unsigned doublings = state->doublings;
    if (!(heap.is_exact || is_sampled(thread, size)) || !window_is_open(thread))
        return;
    if (!heap.is_auto)
        write_allocation(thread, block, size, caller, kind, 0);
    else if (state->repeats.is_freed && size >= LARGE_BLOCK &&
             repeats_count(&state->repeats, thread, (uintptr_t)block, size, caller, kind))
        state->last_count = heap_counter.count;
    else
        write_on_budget(thread, block, size, caller, kind, doublings);
}

void heap_allocated(void *block, size_t size, const struct caller *caller, uint8_t kind)
{
    /* An allocator may implement one function by calling another. Only the outer call counts. */
    if (UNLIKELY(!block || heap_is_allocator_code(caller->pc) || modules_is_own_code(caller->pc)))
        return;
    heap_counter.count++;
    heap_counter.granted += size + 1;
    struct thread *thread = heap.is_on ? thread_enter() : NULL;
    if (UNLIKELY(!thread) && !(thread = enter_slow_path(caller->pc)))
        return;
    sample(thread, block, size, caller, kind);
    if (UNLIKELY(thread->is_borrowed))
        heap_set_countdown(0);
    thread_leave(thread);
}

static ALWAYS_INLINE bool is_temporary(const struct thread *thread, const void *block)
{
    const struct heap_state *state = thread->source_state[SOURCE_HEAP];
    return state->last_block == block && state->last_count == heap_counter.count &&
           !thread->is_borrowed;
}

static ALWAYS_INLINE bool defer_free(void *block)
{
    struct thread *thread = thread_enter();
    bool is_deferred = false;
    if (thread) {
        struct heap_state *state = thread->source_state[SOURCE_HEAP];
        is_deferred =
            repeats_defer_free(&state->repeats, (uintptr_t)block, is_temporary(thread, block));
        thread_leave(thread);
    }
    if (!is_deferred)
        repeats_take_over((uintptr_t)block);
    return is_deferred;
}

bool heap_freeing(void *block)
{
    if (!block)
        return false;
    if (UNLIKELY(repeats_are_used) && defer_free(block))
        return true;
    if (!heap.is_exact && !sampled_blocks_remove(block))
        return false;
    struct thread *thread = thread_enter_or_borrow();
    if (UNLIKELY(!thread))
        return false;
    residency_freeing(thread, block);
    write_free(thread, block, is_temporary(thread, block) ? DUMP_FREE_TEMPORARY : DUMP_FREE);
    thread_leave(thread);
    return true;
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

static void on_interrupt(struct thread *thread, struct interrupt *interrupt)
{
    struct heap_state *state = thread->source_state[SOURCE_HEAP];
    if (!interrupt->is_tick)
        return;
    heap_budget_earn(&state->budget, interrupt->ticked_ns);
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
};
