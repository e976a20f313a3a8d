/* Spends its time in the vDSO and in malloc, which has several names. */
#include "workload.h"

int main(void)
{
    FOR_CPU_MS(300)
    {
        for (int i = 0; i < 5000; i++) {
            KEEP(clock_ns(CLOCK_MONOTONIC));
            void *block = malloc(2000); /* allocates */
            KEEP(block);
            free(block);
        }
    }
    return 0;
}
