/* A buffer that malloc hands back to the kernel after each request, through a wrapper. */
#include "exercise.h"

enum {
    SIZE = 36 << 20
};

NOINLINE static void *xmalloc(size_t size)
{
    void *block = malloc(size);
    CHECK(block);
    return block;
}

NOINLINE static void serve(long *buffer)
{
    for (size_t i = 0; i < SIZE / sizeof(*buffer); i++)
        buffer[i] = (long)i;
    KEEP(buffer);
}

int main(int argc, char **argv)
{
    long *kept = is_fixed(argc, argv) ? xmalloc(SIZE) : NULL;
    while (another_round()) {
        long *buffer = kept ? kept : xmalloc(SIZE); // SLOW
        serve(buffer);
        if (!kept)
            free(buffer);
    }
}
