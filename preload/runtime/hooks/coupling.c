/*
 * Calls that tie a program to the scheduler, which changes how it must be sampled. It may act on
 * the time that it reads, and a yield or a read of its CPU clock can end its turn.
 */
#include <sched.h>
#include <time.h>

#include "preload/sources/cpu/coupling.h"
#include "preload/sources/cpu/cpu.h"
#include "preload/sys/next.h"

/* Not from <sys/time.h>, where the second parameter's type depends on glibc's version. */
int gettimeofday(struct timeval *time, void *zone);

EXPORT int clock_gettime(clockid_t id, struct timespec *time)
{
    coupling_note_call();
    return NEXT(clock_gettime)(id, time);
}

EXPORT int gettimeofday(struct timeval *time, void *zone)
{
    coupling_note_call();
    return NEXT(gettimeofday)(time, zone);
}

EXPORT clock_t clock(void)
{
    coupling_note_call();
    return NEXT(clock)();
}

EXPORT int sched_yield(void)
{
    coupling_note_call();
    cpu_check_for_missed_ticks();
    return NEXT(sched_yield)();
}
