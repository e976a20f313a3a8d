/* All time is on one line, two inlined calls deep. It is built in many ways, also as C++. */
#include "workload.h"

#define INLINE static inline __attribute__((always_inline))
#define TIMES_8(code) code code code code code code code code

/* Under --gc-sections this goes, and its lines are left over the addresses of the real code. */
void discarded(volatile int *cell)
{
    TIMES_8(TIMES_8(TIMES_8(TIMES_8(*cell += 1;))))
}

INLINE void inner(int ms)
{
    SPIN_MS(ms); /* hot line */
}

INLINE void middle(int ms)
{
    inner(ms); /* calls inner */
    KEEP(ms);
}

NOINLINE void outer(int ms)
{
    middle(ms); /* calls middle */
    KEEP(ms);
}

int main(int argc, char **argv)
{
    outer(argc > 1 ? atoi(argv[1]) : 100); /* calls outer */
    KEEP(argc);
    return 0;
}
