/* Allocates from so many stacks that the library's caches grow, between reads that never fault. */
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "workload.h"

enum {
    STACK_COUNT = 8000,
    DEPTH = 20,
    FIRST_BLOCK = 4 << 20,
};

static char buffer[1 << 20];

/* Each bit of the path chooses one of two calls. */
static NOINLINE void descend(int depth, unsigned path)
{
    if (depth == 0) {
        void *block = malloc(16);
        KEEP(block);
        free(block);
    } else if (path & 1) {
        descend(depth - 1, path >> 1);
        KEEP(1);
    } else {
        descend(depth - 1, path >> 1);
        KEEP(2);
    }
}

static NOINLINE void read_into_old_pages(int zero)
{
    CHECK(read(zero, buffer, sizeof(buffer)) > 0);
    KEEP(buffer);
}

int main(void)
{
    /* A large block makes the library open its fault event. */
    void *first = malloc(FIRST_BLOCK);
    KEEP(first);
    memset(buffer, 1, sizeof(buffer));
    int zero = open("/dev/zero", O_RDONLY);
    for (unsigned i = 0; i < STACK_COUNT; i++) {
        descend(DEPTH, i * 2654435761U);
        read_into_old_pages(zero);
    }
    free(first);
    return 0;
}
