/* Spends its time in the vDSO and in malloc, which has several names. */
#include "workload.h"

int main(void)
{
    for (int64_t end = thread_cpu_ns() + 300000000; thread_cpu_ns() < end;) {
        for (int i = 0; i < 5000; i++) {
            KEEP(clock_ns(CLOCK_MONOTONIC));
            void *block = malloc(2000); /* allocates */
            KEEP(block);
            free(block);
        }
    }
    return 0;
}
