/* Measures functions whose costs stand in a known relation, several times each and in turn. */
#include <profinj.h>

#include "workload.h"

static void nothing(void *argument)
{
    (void)argument;
}

static void multiply(void *count)
{
    uint64_t value = 3;
    for (uintptr_t i = 0; i < (uintptr_t)count; i++) {
        value *= value;
        __asm__ volatile("" : "+r"(value));
    }
}

static void allocate(void *calls)
{
    void *block = malloc(100);
    KEEP(block);
    free(block);
    ++*(long *)calls;
}

int main(void)
{
    for (int round = 0; round < 5; round++) {
        profinj_measure("nothing", nothing, NULL);
        profinj_measure("1000", multiply, (void *)1000);
        profinj_measure("2000", multiply, (void *)2000);
    }
    long calls = 0;
    printf("returned %f\n", profinj_measure("allocate", allocate, &calls));
    print_truth("calls", (double)calls);
    return 0;
}
