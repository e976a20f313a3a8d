#include "preload/sys/clock.h"

#include <string.h>

#include "preload/sys/descriptors.h"
#include "preload/sys/next.h"
#include "preload/sys/syscall.h"

struct clock_origin clock_origin;

/* Not libc's clock_gettime, which a library such as libfaketime may have replaced. */
static int (*vdso_clock_gettime)(clockid_t, struct timespec *);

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
    if (vdso_clock_gettime && vdso_clock_gettime(CLOCK_MONOTONIC, &time) == 0)
        return ns_of(time);
    return clock_read_ns(CLOCK_MONOTONIC);
}

/* Reads both clocks at the same time. Any try may be preempted, so the quickest of three counts. */
static void read_both(uint64_t *cycles, uint64_t *ns)
{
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
    vdso_clock_gettime = next_find_first("__vdso_clock_gettime");

    char source[32];
    descriptors_read_file("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                          source, sizeof(source));
    clock_origin.uses_cycles = strcmp(source, ARCH_CLOCKSOURCE "\n") == 0;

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
