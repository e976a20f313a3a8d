/*
 * The clock behind the records' timestamps, and the kernel's clocks. clock_start() is for start-up.
 * The rest may be used anywhere.
 */
#ifndef PROFINJ_SYS_CLOCK_H
#define PROFINJ_SYS_CLOCK_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "preload/arch/arch.h"
#include "preload/common/compiler.h"

enum {
    /* Coarse enough for short records, fine enough to order two threads' uses of an address. */
    CLOCK_CYCLE_SHIFT = ARCH_CYCLE_SHIFT,
    CLOCK_NS_SHIFT = 3,
};

#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_SECOND UINT64_C(1000000000)

struct clock_origin {
    bool uses_cycles;  /* the kernel's clock source is the cycle counter */
    bool reads_cycles; /* and the program has not turned it off */
    uint64_t cycles;
    uint64_t monotonic_ns;
    uint64_t realtime_ns;
    uint64_t kernel_tick_ns;
};

extern HIDDEN struct clock_origin clock_origin;

/* Makes the present time timestamp 0. */
void clock_start(void);

/* Call it before the cycle counter is turned off. Timestamps keep their unit. */
void clock_avoid_cycles(void);

/* Where `reads_cycles` is false: ns, or computed cycles if `uses_cycles`; and the timestamp. */
uint64_t clock_counter_slow(void);
uint64_t clock_timestamp_slow(void);

/* CLOCK_MONOTONIC, without a system call where the kernel offers that. */
uint64_t clock_monotonic_ns(void);

/* Any clock, by a system call. 0 if it cannot be read. */
uint64_t clock_read_ns(clockid_t clock);

/* The length of a timestamp unit in ns, times 2^32, as measured from the start until now. */
uint64_t clock_ns_per_unit(void);

/* A thread's CPU clocks. The first two may advance only in whole kernel ticks. */
enum thread_clock {
    THREAD_CLOCK_TICKED,
    THREAD_CLOCK_TICKED_USER,
    THREAD_CLOCK_EXACT,
};

/* Tid 0 is the calling thread. */
static inline clockid_t clock_of_thread(uint32_t tid, enum thread_clock kind)
{
    const uint32_t per_thread = 4;
    return (clockid_t)(~tid << 3 | per_thread | kind);
}

/* With `ordered`, the time is taken after all earlier loads have finished. */
static ALWAYS_INLINE uint64_t clock_timestamp(bool ordered)
{
    if (UNLIKELY(!clock_origin.reads_cycles))
        return clock_timestamp_slow();
    uint64_t cycles = ordered ? arch_cycles_ordered() : arch_cycles();
    return SATURATING_SUB(cycles, clock_origin.cycles) >> CLOCK_CYCLE_SHIFT;
}

#endif
