/* Works at the bottom of a recursion, from two callers in turn: deep_stack LEVELS. */
#include "workload.h"

static NOINLINE void bottom(void)
{
    SPIN_MS(100);
}

static NOINLINE void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    else
        bottom();
    KEEP(levels);
}

static NOINLINE void first(int levels)
{
    descend(levels);
    KEEP(1);
}

static NOINLINE void second(int levels)
{
    descend(levels);
    KEEP(2);
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    first(atoi(arguments[1]));
    second(atoi(arguments[1]));
    return 0;
}
