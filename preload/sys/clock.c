#include "preload/sys/clock.h"

#include <stdatomic.h>
#include <string.h>

#include "preload/sys/descriptors.h"
#include "preload/sys/next.h"
#include "preload/sys/syscall.h"

struct clock_origin clock_origin;

/* Not libc's clock_gettime, which a library such as libfaketime may have replaced. */
static int (*_Atomic vdso_clock_gettime)(clockid_t, struct timespec *);

/* After clock_avoid_cycles(), cycles are computed from one reading of both clocks. */
static struct {
    bool is_needed;
    uint64_t cycles;
    uint64_t ns;
    uint64_t cycles_per_ns; /* times 2^32 */
} computed;

static uint64_t ns_of(struct timespec time)
{
    return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

uint64_t clock_read_ns(clockid_t clock)
{
    struct timespec time = {0};
    SYSCALL(SYS_clock_gettime, clock, &time);
    return ns_of(time);
}

uint64_t clock_monotonic_ns(void)
{
    struct timespec time;
    int (*vdso)(clockid_t, struct timespec *) = vdso_clock_gettime;
    if (vdso && vdso(CLOCK_MONOTONIC, &time) == 0)
        return ns_of(time);
    return clock_read_ns(CLOCK_MONOTONIC);
}

static uint64_t computed_cycles(uint64_t ns)
{
    /* Acquire: the caller has seen `reads_cycles` cleared, which follows the stores to `computed`.
     */
    atomic_thread_fence(memory_order_acquire);
    unsigned __int128 since_ns = SATURATING_SUB(ns, computed.ns);
    return computed.cycles + (uint64_t)(since_ns * computed.cycles_per_ns >> 32);
}

uint64_t clock_counter_slow(void)
{
    uint64_t ns = clock_monotonic_ns();
    return clock_origin.uses_cycles ? computed_cycles(ns) : ns;
}

uint64_t clock_timestamp_slow(void)
{
    uint64_t counter = clock_counter_slow();
    if (!clock_origin.uses_cycles)
        return (counter - clock_origin.monotonic_ns) >> CLOCK_NS_SHIFT;
    return SATURATING_SUB(counter, clock_origin.cycles) >> CLOCK_CYCLE_SHIFT;
}

/* Reads both clocks at the same time. Any try may be preempted, so the quickest of three counts. */
static void read_both(uint64_t *cycles, uint64_t *ns)
{
    if (!clock_origin.reads_cycles) {
        *ns = clock_monotonic_ns();
        *cycles = computed_cycles(*ns);
        return;
    }
    uint64_t best = UINT64_MAX;
    for (int i = 0; i < 3; i++) {
        uint64_t before = arch_cycles_ordered();
        uint64_t now = clock_monotonic_ns();
        uint64_t span = arch_cycles_ordered() - before;
        if (i == 0 || span < best) {
            best = span;
            *cycles = before + span / 2;
            *ns = now;
        }
    }
}

/* A forked child inherits these results. */
static void probe_clocks(void)
{
    char source[32] = "\n";
    if (*ARCH_CLOCKSOURCE)
        descriptors_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                              source, sizeof(source));
    /* An earlier constructor may have turned the counter off. */
    if (!computed.is_needed) {
        vdso_clock_gettime = next_find_first(ARCH_VDSO_CLOCK_GETTIME);
        clock_origin.uses_cycles = strcmp(source, ARCH_CLOCKSOURCE "\n") == 0;
        clock_origin.reads_cycles = clock_origin.uses_cycles;
    }

    struct timespec tick = {0};
    SYSCALL(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &tick);
    clock_origin.kernel_tick_ns = MIN(MAX(ns_of(tick), NS_PER_MS), 10 * NS_PER_MS);
}

void clock_start(void)
{
    if (!clock_origin.kernel_tick_ns)
        probe_clocks();
    if (clock_origin.uses_cycles)
        read_both(&clock_origin.cycles, &clock_origin.monotonic_ns);
    else
        clock_origin.monotonic_ns = clock_monotonic_ns();
    clock_origin.realtime_ns = clock_read_ns(CLOCK_REALTIME);
}

void clock_avoid_cycles(void)
{
    computed.is_needed = true;
    /* Threads that do this at the same time store nearly the same values. */
    if (clock_origin.reads_cycles) {
        uint64_t cycles = 0, ns = 0;
        read_both(&cycles, &ns);
        unsigned __int128 elapsed = SATURATING_SUB(cycles, clock_origin.cycles);
        computed.cycles_per_ns = (elapsed << 32) / MAX(ns - clock_origin.monotonic_ns, 1);
        computed.cycles = clock_origin.cycles;
        computed.ns = clock_origin.monotonic_ns;
    }
    /* The vDSO reads the counter too. */
    vdso_clock_gettime = NULL;
    /* Release: for computed_cycles(). */
    atomic_thread_fence(memory_order_release);
    clock_origin.reads_cycles = false;
}

uint64_t clock_ns_per_unit(void)
{
    if (!clock_origin.uses_cycles)
        return UINT64_C(1) << (32 + CLOCK_NS_SHIFT);
    uint64_t cycles = 0;
    uint64_t ns = 0;
    read_both(&cycles, &ns);
    /* Uses integers, because the program may have enabled traps on inexact floating point. */
    unsigned __int128 scaled_ns = ns - clock_origin.monotonic_ns;
    return (scaled_ns << (32 + CLOCK_CYCLE_SHIFT)) /
           MAX(SATURATING_SUB(cycles, clock_origin.cycles), 1);
}
