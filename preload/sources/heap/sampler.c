#include "preload/sources/heap/sampler.h"

#include "preload/sources/heap/heap.h"

enum {
    /* For code that is unwound the first time. */
    TIME_ALLOWANCE_NS = 5000000,
    /* A record and its free take about 14 bytes. This price allows 400 a second, after 1,500. */
    RECORD_PRICE_NS = 25000,
    SIZE_ALLOWANCE_NS = 1500 * RECORD_PRICE_NS,
    SITE_BITS = 9,
    RECENT_BITS = 10,
};

/*
 * The recent samples of each site, of under 2^RECENT_BITS in all. Sites share slots, by the hash of
 * their stack. Relaxed: an update that is lost between threads only changes a period.
 */
static _Alignas(64) _Atomic uint16_t site_samples[1 << SITE_BITS];
static _Atomic uint16_t recent_samples;

/*
 * The bytes until the next point, exponentially distributed: -ln(u) periods. The logarithm is
 * computed bit by bit in integers, to leave the program's floating-point flags and traps alone.
 */
static uint64_t draw_gap(struct thread *thread, unsigned doublings)
{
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
           (fraction_bits + 32 - doublings);
}

static void set_gap(struct heap_sampler *sampler, uint64_t gap, uint64_t limit)
{
    heap_set_countdown(MIN(gap, limit));
    sampler->gap_after_countdown = gap - heap_counter.countdown;
}

static void set_new_gap(struct heap_sampler *sampler, struct thread *thread, uint64_t limit)
{
    sampler->doublings = sampler->time.level;
    set_gap(sampler, draw_gap(thread, sampler->doublings), limit);
}

void heap_sampler_begin(struct heap_sampler *sampler, struct thread *thread, uint64_t limit)
{
    *sampler = (struct heap_sampler){
        .time = {.allowance_ns = TIME_ALLOWANCE_NS},
        .size = {.allowance_ns = SIZE_ALLOWANCE_NS},
    };
    set_new_gap(sampler, thread, limit);
}

bool heap_sampler_takes(struct heap_sampler *sampler, struct thread *thread, size_t size,
                        uint64_t limit, struct heap_sample *sample)
{
    uint64_t gap = heap_counter.countdown + sampler->gap_after_countdown;
    *sample = (struct heap_sample){size - gap, sampler->doublings};
    /* The distribution is memoryless, so the rest of a gap may give way to one of a new period. */
    if (size < gap && sampler->doublings == sampler->time.level)
        set_gap(sampler, gap - size - 1, limit);
    else
        set_new_gap(sampler, thread, limit);
    return size >= gap;
}

/* Returns the old count, shifted and increased. */
static unsigned update(_Atomic uint16_t *counter, unsigned shift, unsigned step)
{
    unsigned count = (atomic_load_explicit(counter, memory_order_relaxed) >> shift) + step;
    atomic_store_explicit(counter, count, memory_order_relaxed);
    return count;
}

/* Counts a sample, and returns the number of bits in its site's count. */
static unsigned count_site(uint32_t stack)
{
    if (update(&recent_samples, 0, 1) >> RECENT_BITS) {
        update(&recent_samples, 1, 0);
        for (size_t i = 0; i < COUNT_OF(site_samples); i++)
            update(&site_samples[i], 1, 0);
    }
    unsigned count = update(&site_samples[stack * HASH_MULTIPLIER >> (64 - SITE_BITS)], 0, 1);
    return MIN(32 - __builtin_clz(count), RECENT_BITS);
}

bool heap_sampler_keeps(struct heap_sampler *sampler, struct thread *thread, uint32_t stack,
                        struct heap_sample *sample)
{
    /* Each level doubles the period of the sites that are half as busy as those before. */
    unsigned excess = count_site(stack) + sampler->size.level;
    unsigned more =
        MIN(SATURATING_SUB(excess, RECENT_BITS), DUMP_MAX_DOUBLINGS - sample->doublings);
    sample->doublings += more;
    /* One point in 2^more belongs to the longer period too. So may a later one in the block. */
    bool is_kept = thread_random(thread) % (1U << more) == 0 ||
                   draw_gap(thread, sample->doublings) < sample->rest;
    if (is_kept)
        heap_budget_spend(&sampler->size, RECORD_PRICE_NS);
    return is_kept;
}
