/*
 * Functions that gcc splits or clones, and two static functions of one name: it is linked with
 * pieces_twin.c.
 */
#include "workload.h"

struct job {
    long unused[4];
    int ms;
};

void run_other_twin(void);

__attribute__((cold, noinline)) void rarely(void)
{
    KEEP(0);
}

NOINLINE void with_cold(int ms)
{
    if (ms > 0) {
        rarely();
        SPIN_MS(ms);
    }
    KEEP(ms);
}

static __attribute__((noinline)) void with_clone(const struct job *job, int unused)
{
    (void)unused;
    SPIN_MS(job->ms);
}

static NOINLINE void twin(void)
{
    SPIN_MS(100);
}

int main(int argc, char **argv)
{
    (void)argv;
    struct job job = {.ms = 100 * argc};
    with_cold(job.ms);
    with_clone(&job, argc);
    twin();
    run_other_twin();
    return 0;
}
