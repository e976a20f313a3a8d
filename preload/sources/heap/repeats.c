/*
 * While a free is deferred, the allocator may give the address to another thread. So the block is
 * also in a shared table, and whoever removes it from there writes its free.
 */
#include "preload/sources/heap/repeats.h"

#include "preload/dump/kept_heap.h"
#include "preload/dump/ring.h"
#include "preload/sources/heap/sampled_blocks.h"
#include "preload/sys/libc.h"
#include "preload/thread/backtrace.h"

enum {
    /* Recording this many large blocks between two ticks takes about 0.5% of the time. */
    BUSY_BLOCKS = 128,
    SLOT_BITS = 6,
    ADDRESS_BITS = 48,
};

#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)
#define TOKEN_FREED (UINT64_C(1) << 63)

_Atomic bool repeats_are_used;

static struct {
    _Alignas(64) _Atomic uint64_t token;
} slots[1 << SLOT_BITS];

static _Atomic uint64_t *slot_of(uint64_t token)
{
    return &slots[(token & ADDRESS_MASK) * HASH_MULTIPLIER >> (64 - SLOT_BITS)].token;
}

/* A locked instruction would double the cost of a repeat, so a lone thread does without. */
static ALWAYS_INLINE bool replace(_Atomic uint64_t *slot, uint64_t old, uint64_t new)
{
    if (*slot != old)
        return false;
    if (!libc_is_single_threaded())
        return atomic_compare_exchange_strong(slot, &old, new);
    /* Relaxed: creating a second thread will order it. */
    atomic_store_explicit(slot, new, memory_order_relaxed);
    return true;
}

static uintptr_t last_page_of(uintptr_t block, size_t size)
{
    return (block + size - 1) / MIN_PAGE_BYTES;
}

static void write_counts(struct repeats *repeats, struct writer *writer)
{
    struct repeated_record counts = repeats->counts;
    if (!counts.blocks)
        return;
    repeats->counts = (struct repeated_record){0};
    uint64_t now = clock_timestamp(false);
    counts.stack = repeats->stack;
    counts.duration = SATURATING_SUB(now, repeats->since);
    repeats->since = now;
    repeats->recent += counts.blocks;
    dump_mark_thinned();
    if (!writer_put(writer, DUMP_REPEATED, &counts))
        dump_count_loss(DUMP_LOSS_ALLOCATIONS);
}

/*
 * The record gets its time before the block leaves the table. So it is earlier than the record of
 * any thread that allocates the address and finds nothing there.
 */
static void write_free(struct writer *writer, uint64_t token, uint8_t kind)
{
    uintptr_t block = token & ADDRESS_MASK;
    if (!writer_reserve(writer, WRITER_MAX_HEAP_RECORD))
        return;
    uint64_t last_timestamp = writer->last_timestamp;
    uintptr_t last_address = writer->last_address;
    uint8_t *end = writer_begin_heap(writer, kind, block, false);
    if (!end || !replace(slot_of(token), token | TOKEN_FREED, 0)) {
        writer->last_timestamp = last_timestamp;
        writer->last_address = last_address;
        return;
    }
    writer_publish(writer, end);
    sampled_blocks_remove((const void *)block);
    if (ring_is_on())
        kept_heap_remove(writer, block);
}

void repeats_flush(struct repeats *repeats, struct writer *writer)
{
    uint64_t token = repeats->token;
    if (!token || (!repeats->counts.blocks && !repeats->is_freed))
        return;
    uint64_t context = atomic_exchange(&writer->context, repeats->context);
    write_counts(repeats, writer);
    if (repeats->is_freed) {
        write_free(writer, token, repeats->was_temporary ? DUMP_FREE_TEMPORARY : DUMP_FREE);
        repeats->is_freed = false;
        repeats->token = 0;
    }
    writer->context = context;
}

void repeats_tick(struct repeats *repeats, struct writer *writer)
{
    repeats_flush(repeats, writer);
    repeats->caller.pc = 0;
    repeats->earlier = repeats->recent;
    repeats->recent = 0;
}

void repeats_offer(struct repeats *repeats, struct thread *thread, uintptr_t block, size_t size,
                   uint32_t stack, const struct caller *caller)
{
    if (repeats->token)
        replace(slot_of(repeats->token), repeats->token, 0);
    repeats->token = 0;
    if ((++repeats->recent < BUSY_BLOCKS && repeats->earlier < BUSY_BLOCKS) || block > ADDRESS_MASK)
        return;
    if (!repeats_are_used)
        repeats_are_used = true;
    uint64_t token = (block | (uint64_t)thread->number << ADDRESS_BITS) & ~TOKEN_FREED;
    uint64_t old = *slot_of(token);
    if (old & TOKEN_FREED || !replace(slot_of(token), old, token))
        return;
    repeats->token = token;
    repeats->last_page = last_page_of(block, size);
    repeats->context = thread->writer.context;
    repeats->stack = stack;
    repeats->caller = *caller;
    repeats->since = thread->writer.last_timestamp;
}

bool repeats_defer_free(struct repeats *repeats, uintptr_t block, bool is_temporary)
{
    uint64_t token = repeats->token;
    if ((token & ADDRESS_MASK) != block || !replace(slot_of(token), token, token | TOKEN_FREED))
        return false;
    repeats->is_freed = true;
    repeats->was_temporary = is_temporary;
    return true;
}

bool repeats_undo_free(struct repeats *repeats, uintptr_t block)
{
    uint64_t token = repeats->token;
    if ((token & ADDRESS_MASK) != block || !replace(slot_of(token), token | TOKEN_FREED, token))
        return false;
    repeats->is_freed = false;
    return true;
}

bool repeats_count(struct repeats *repeats, struct thread *thread, uintptr_t block, size_t size,
                   const struct caller *caller, uint8_t kind)
{
    /* A block that reaches a new page is recorded again, so that the page has an owner. */
    if ((repeats->token & ADDRESS_MASK) != block ||
        last_page_of(block, size) != repeats->last_page ||
        thread->writer.context != repeats->context)
        return false;
    /* The same block, resized by the same frame, keeps its stack until the next tick. */
    bool is_resized = kind == DUMP_REALLOC;
    if (!is_resized || caller->pc != repeats->caller.pc || caller->sp != repeats->caller.sp) {
        if (stack_of_caller(thread, caller) != repeats->stack)
            return false;
        repeats->caller = *caller;
    }
    if (!repeats_undo_free(repeats, block))
        return false;
    repeats->counts.blocks++;
    repeats->counts.bytes += size;
    repeats->counts.resized += is_resized;
    repeats->counts.temporary += repeats->was_temporary;
    return true;
}

bool repeats_take_over(uintptr_t block)
{
    _Atomic uint64_t *slot = slot_of(block);
    for (uint64_t token = *slot; (token & ADDRESS_MASK) == block;)
        if (atomic_compare_exchange_weak(slot, &token, 0))
            return true;
    return false;
}
