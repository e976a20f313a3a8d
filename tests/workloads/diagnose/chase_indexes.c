/* A cycle of indexes in one array, in random order. The fix is the cycle in order. */
#include "exercise.h"

enum {
    COUNT = 1 << 22
};

NOINLINE static uint32_t follow(const uint32_t *next, uint32_t at)
{
    for (int i = 0; i < 200000; i++)
        at = next[at]; // SLOW
    return at;
}

int main(int argc, char **argv)
{
    uint32_t factor = is_fixed(argc, argv) ? 1 : 1664525;
    uint32_t *next = malloc(COUNT * sizeof(*next)); // SITE
    for (uint32_t i = 0; i < COUNT; i++)
        next[i] = (i * factor + 1) % COUNT;
    for (uint32_t at = 0; another_round();)
        KEEP(at = follow(next, at));
}
