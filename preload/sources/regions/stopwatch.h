/* The finest clock that can be trusted, for timing short code. May be used anywhere. */
#ifndef PROFINJ_SOURCES_REGIONS_STOPWATCH_H
#define PROFINJ_SOURCES_REGIONS_STOPWATCH_H

#include "preload/sys/clock.h"

/* Waits for earlier instructions to finish, so that they count before the reading. */
static ALWAYS_INLINE uint64_t stopwatch_read(void)
{
    if (UNLIKELY(!clock_origin.reads_cycles))
        return clock_counter_slow();
    arch_serialize();
    return arch_cycles();
}

/* One timestamp unit of the dump is 2^shift of the stopwatch's units. */
static inline unsigned stopwatch_unit_shift(void)
{
    return clock_origin.uses_cycles ? CLOCK_CYCLE_SHIFT : CLOCK_NS_SHIFT;
}

/* The dump's timestamp at a reading. */
static inline uint64_t stopwatch_timestamp(uint64_t reading)
{
    uint64_t origin = clock_origin.uses_cycles ? clock_origin.cycles : clock_origin.monotonic_ns;
    return SATURATING_SUB(reading, origin) >> stopwatch_unit_shift();
}

static inline double stopwatch_unit_ns(void)
{
    return (double)clock_ns_per_unit() / (double)(UINT64_C(1) << (32 + stopwatch_unit_shift()));
}

#endif
