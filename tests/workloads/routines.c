/*
 * Runs each of 100 start routines once for long enough to be sampled, and then in threads named
 * "brief" that mostly are not: routines spin | sleep.
 */
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "workload.h"

enum {
    ROUNDS = 7,
    LONG_US = 16000,
    BRIEF_US = 500,
};

static int spins;
static int length_us = LONG_US;
static int64_t brief_ns;

static NOINLINE void work(void)
{
    clockid_t clock = spins ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
    int64_t start = clock_ns(clock);
    if (spins) {
        SPIN_MS(length_us / 1000.0);
    } else {
        CHECK(usleep(length_us) == 0);
    }
    if (length_us == BRIEF_US)
        brief_ns += clock_ns(clock) - start;
}

/* The padding differs, since a hash spreads evenly spaced addresses too well. */
#define DEFINE_ROUTINE(name)                                                           \
    static void *name(void *unused)                                                    \
    {                                                                                  \
        (void)unused;                                                                  \
        __asm__ volatile(".fill %c0 * %c0 %% 101 * 16, 1, 0x90" : : "i"(__COUNTER__)); \
        work();                                                                        \
        return #name;                                                                  \
    }
#define LIST_ROUTINE(name) name,
#define FIVE(each, x) each(x##0) each(x##1) each(x##2) each(x##3) each(x##4)
#define TWENTY(each, x) FIVE(each, x##0) FIVE(each, x##1) FIVE(each, x##2) FIVE(each, x##3)
#define HUNDRED(each) \
    TWENTY(each, a) TWENTY(each, b) TWENTY(each, c) TWENTY(each, d) TWENTY(each, e)

HUNDRED(DEFINE_ROUTINE)

static void *(*const routines[])(void *) = {HUNDRED(LIST_ROUTINE)};

int main(int count, char **arguments)
{
    spins = count > 1 && strcmp(arguments[1], "spin") == 0;
    size_t routine_count = sizeof(routines) / sizeof(*routines);
    /* One call starts all the threads, so that only their routines tell them apart. */
    for (volatile size_t i = 0; i < ROUNDS * routine_count; i++) {
        if (i == routine_count) {
            length_us = BRIEF_US;
            CHECK(prctl(PR_SET_NAME, "brief") == 0);
        }
        pthread_t thread;
        CHECK(pthread_create(&thread, NULL, routines[i % routine_count], NULL) == 0);
        CHECK(pthread_join(thread, NULL) == 0);
    }
    CHECK(prctl(PR_SET_NAME, "routines") == 0);
    print_truth("brief", (double)brief_ns);
    return 0;
}
