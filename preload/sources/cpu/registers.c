/*
 * An instruction address gets about PER_DOUBLING register samples each time its sample count
 * doubles, so they cover the whole run. All of them together stay within a budget of dump bytes per
 * CPU sample.
 */
#include "preload/sources/cpu/registers.h"

#include "preload/arch/arch.h"
#include "preload/sources/cpu/operands.h"

enum {
    PER_DOUBLING = 16,
    SLOT_BITS = 9,
    /* An address is hot (dominant) with HOT_COUNT samples and 1/128 (1/24) of all samples. */
    HOT_COUNT = 3,
    HOT_FRACTION = 128,
    DOMINANT_FRACTION = 24,
    RECORD_OVERHEAD = 4,
};

/*
 * All accesses are relaxed and none is a read-modify-write: an update lost between threads only
 * changes which samples are chosen. A slot has a tag of the address in its upper half, and a count.
 */
static _Atomic uint64_t slots[1 << SLOT_BITS];
static _Atomic uint64_t sample_count;
static _Atomic uint64_t bytes_written;

static uint64_t add(_Atomic uint64_t *counter, uint64_t amount)
{
    uint64_t sum = atomic_load_explicit(counter, memory_order_relaxed) + amount;
    atomic_store_explicit(counter, sum, memory_order_relaxed);
    return sum;
}

/* Counts in a two-way cache. A new address evicts the entry with the lower count. */
static uint32_t count_sample(uintptr_t pc)
{
    uint64_t hash = pc * HASH_MULTIPLIER;
    uint32_t tag = hash >> 20;
    _Atomic uint64_t *pair = &slots[hash >> (64 - SLOT_BITS) & ~1U];
    uint64_t first = atomic_load_explicit(&pair[0], memory_order_relaxed);
    uint64_t second = atomic_load_explicit(&pair[1], memory_order_relaxed);
    if (first >> 32 == tag || second >> 32 == tag)
        return add(&pair[first >> 32 != tag], 1);
    atomic_store_explicit(&pair[(uint32_t)second < (uint32_t)first], (uint64_t)tag << 32 | 1,
                          memory_order_relaxed);
    return 1;
}

/* In bytes. The constants serve a short run with one hot loop; a flat profile needs little. */
static uint64_t budget(uint64_t total, bool is_hot, bool is_dominant)
{
    return is_dominant ? 5000 + 24 * total : is_hot ? 1500 + 14 * total : 10 * total;
}

static void write_registers(struct thread *thread, const ucontext_t *context, bool with_words)
{
    struct unwind_registers registers;
    arch_registers_of_context(context, &registers);
    struct dump_word words[DUMP_MAX_WORDS];
    size_t count = with_words ? operands_read(&registers, words) : 0;
    size_t size =
        writer_put_registers(&thread->writer, registers.value, UNWIND_PC, UNWIND_SP, words, count);
    if (size)
        add(&bytes_written, size + RECORD_OVERHEAD);
}

void registers_sample(struct thread *thread, const ucontext_t *context)
{
    uint64_t total = add(&sample_count, 1);
    uint32_t count = count_sample(arch_context_pc(context));
    bool is_hot = count >= HOT_COUNT && count >= total / HOT_FRACTION;
    bool is_dominant = is_hot && count >= total / DOMINANT_FRACTION;
    if (count < 2 || atomic_load_explicit(&bytes_written, memory_order_relaxed) >
                         budget(total, is_hot, is_dominant))
        return;
    /* At random, to avoid aliasing with a periodic program. */
    uint32_t power_of_two = 1U << (31 - __builtin_clz(count));
    if (thread_random(thread) % power_of_two < PER_DOUBLING)
        write_registers(thread, context, is_hot);
}

void registers_after_fork(void)
{
    if (!atomic_exchange(&sample_count, 0))
        return;
    atomic_store(&bytes_written, 0);
    for (size_t i = 0; i < COUNT_OF(slots); i++)
        atomic_store_explicit(&slots[i], 0, memory_order_relaxed);
}
