/* An arena of which only the start is used, and that is never unmapped. */
#include <sys/mman.h>

#include "exercise.h"

enum {
    USED = 4 << 20
};

int main(int argc, char **argv)
{
    size_t size = is_fixed(argc, argv) ? USED : 300 << 20;
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    char *arena = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0); // SLOW
    CHECK(arena != MAP_FAILED);
    while (another_round()) {
        memset(arena, 1, USED);
        KEEP(arena);
    }
}
