/* Three phases that compute and allocate, for the tests of what is recorded when. */
#include <signal.h>

#include "harm/scenario.h"

#define PHASE(name)                    \
    static NOINLINE void name(void)    \
    {                                  \
        void *block = malloc(1 << 20); \
        KEEP(block);                   \
        SPIN_MS(40);                   \
        free(block);                   \
    }

PHASE(first)
PHASE(second)
PHASE(third)

static void toggles(void)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    first();
    kill(getpid(), SIGUSR2);
    second();
    kill(getpid(), SIGUSR2);
    third();
}

static void sleep_until(int64_t seconds)
{
    int64_t end = run_origin_ns() + seconds * 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
                    &(struct timespec){end / 1000000000, end % 1000000000}, NULL);
}

static void keeps_time(void)
{
    first();
    sleep_until(2);
    second();
    sleep_until(4);
    third();
}

static void waits_for_input(void)
{
    first();
    puts("ready");
    getchar();
    second();
}

/* About 10 bytes of dump for each block, whatever the settings. */
static void floods(void)
{
    first();
    for (int i = 0; i < 100000; i++) {
        void *block = malloc(200000);
        KEEP(block);
        free(block);
    }
    third();
    puts("done");
}

SCENARIOS(SCENARIO(toggles), SCENARIO(keeps_time), SCENARIO(waits_for_input), SCENARIO(floods))
