/*
 * The program that `profinj doctor` profiles. It has no frame pointers, and spends its time on one
 * inlined line that libc calls back: main, qsort, compare, spin.
 */
#include "analyzer/cli/doctor/workload.h"

#include <stdlib.h>
#include <time.h>

enum {
    SPINS = 4000000,
    TOUCHED_BYTES = 1 << 20,
};

static volatile char pages[TOUCHED_BYTES];
static volatile unsigned counter;

/* All the code of a macro belongs to the line that uses it. */
#define COUNT_TO(limit) for (counter = 0; counter < (limit); counter++)

static inline __attribute__((always_inline)) void spin(void)
{
#line WORKLOAD_HOT_LINE
    COUNT_TO(SPINS)
    {
    }
}

static int compare(const void *left, const void *right)
{
    spin();
    return *(const int *)left - *(const int *)right;
}

int main(void)
{
    for (size_t i = 0; i < sizeof(pages); i++)
        pages[i] = 1;
    int numbers[] = {3, 1, 2};
    while (clock() < CLOCKS_PER_SEC / 2) {
#line WORKLOAD_CALL_LINE
        qsort(numbers, sizeof(numbers) / sizeof(*numbers), sizeof(*numbers), compare);
    }
    return 0;
}
