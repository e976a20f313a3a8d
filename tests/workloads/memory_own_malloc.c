/* A program with an allocator of its own, which the library's hooks never see. */
#include <stddef.h>

#include "workload.h"

static _Alignas(16) char arena[1 << 20];
static size_t used;

NOINLINE void *malloc(size_t size)
{
    char *block = arena + used;
    used += (size + 15) / 16 * 16;
    return used <= sizeof(arena) ? block : NULL;
}

NOINLINE void free(void *block)
{
    (void)block;
}

int main(void)
{
    KEEP(malloc(1000));
    return 0;
}
