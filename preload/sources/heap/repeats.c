/*
 * While a free is deferred, the allocator may give the address to another thread. So the block is
 * also in a shared table, and whoever removes it from there writes its free.
 */
#include "preload/sources/heap/repeats.h"

#include "preload/dump/kept_heap.h"
#include "preload/dump/ring.h"
#include "preload/sources/heap/sampled_blocks.h"

enum {
    /* Recording this many large blocks between two ticks takes about 0.5% of the time. */
    BUSY_BLOCKS = 128,
    SLOT_BITS = 6,
    ADDRESS_BITS = 48,
};

#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)

_Atomic bool repeats_are_used;

static struct {
    _Alignas(64) _Atomic uint64_t token;
} slots[1 << SLOT_BITS];

static _Atomic uint64_t *slot_of(uintptr_t block)
{
    return &slots[block * HASH_MULTIPLIER >> (64 - SLOT_BITS)].token;
}

static bool leave_table(uint64_t token)
{
    return token && atomic_compare_exchange_strong(slot_of(token & ADDRESS_MASK), &token, 0);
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
static void write_free(const struct repeats *repeats, struct writer *writer)
{
    /* Read once: at an exit or exec the owner is still running, and its state may be reused. */
    uint64_t token = __atomic_load_n(&repeats->token, __ATOMIC_RELAXED);
    uintptr_t block = token & ADDRESS_MASK;
    uint8_t kind = repeats->was_temporary ? DUMP_FREE_TEMPORARY : DUMP_FREE;
    if (!writer_reserve(writer, WRITER_MAX_HEAP_RECORD))
        return;
    uint64_t last_timestamp = writer->last_timestamp;
    uintptr_t last_address = writer->last_address;
    uint8_t *end = writer_begin_heap(writer, kind, block, false);
    if (!end || !leave_table(token)) {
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
    if (!repeats->counts.blocks && !repeats->is_freed)
        return;
    uint64_t context = atomic_exchange(&writer->context, repeats->context);
    write_counts(repeats, writer);
    if (repeats->is_freed) {
        write_free(repeats, writer);
        repeats->is_freed = false;
        repeats->block = 0;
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

void repeats_drop(struct repeats *repeats)
{
    if (repeats->block)
        leave_table(repeats->token);
    repeats->block = 0;
}

void repeats_offer(struct repeats *repeats, struct thread *thread, uintptr_t block, size_t size,
                   uint32_t stack, const struct caller *caller)
{
    repeats_drop(repeats);
    if ((++repeats->recent < BUSY_BLOCKS && repeats->earlier < BUSY_BLOCKS) || block > ADDRESS_MASK)
        return;
    if (!repeats_are_used)
        repeats_are_used = true;
    uint64_t none = 0;
    repeats->token = block | (uint64_t)thread->number << ADDRESS_BITS;
    repeats->slot = slot_of(block);
    if (!atomic_compare_exchange_strong(repeats->slot, &none, repeats->token))
        return;
    repeats->block = block;
    repeats->last_page = repeats_last_page(block, size);
    repeats->context = thread->writer.context;
    repeats->stack = stack;
    repeats->caller = *caller;
    repeats->since = thread->writer.last_timestamp;
}

bool repeats_take_over(uintptr_t block)
{
    _Atomic uint64_t *slot = slot_of(block);
    for (uint64_t token = *slot; (token & ADDRESS_MASK) == block;)
        if (atomic_compare_exchange_weak(slot, &token, 0))
            return true;
    return false;
}
