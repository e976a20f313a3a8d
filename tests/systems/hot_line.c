/* Usage: hot_line SECONDS. Spends that much CPU time on one line, three calls below main. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

static volatile uint64_t state = 1;

static NOINLINE uint64_t inner(uint64_t value)
{
    /* clang-format off */
    for (int i = 0; i < 5000000; i++) value = value * 6364136223846793005U + 1; /* hot line */
    /* clang-format on */
    return value;
}

static NOINLINE uint64_t middle(uint64_t value)
{
    return inner(value) + 1;
}

static NOINLINE uint64_t outer(uint64_t value)
{
    return middle(value) + 1;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    clock_t end = clock() + atoi(argv[1]) * CLOCKS_PER_SEC;
    while (clock() < end)
        state = outer(state);
    puts("done");
    return 0;
}
