/* The kernel fills each new mapping inside mmap, where no fault has an address. */
#include <sys/mman.h>

#include "exercise.h"

enum {
    SIZE = 4 << 20
};

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    for (char *arena = NULL; another_round();) {
        if (arena && !fixed)
            munmap(arena, SIZE);
        if (!arena || !fixed)
            arena = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, flags, -1, 0); // SLOW
        CHECK(arena != MAP_FAILED);
        memset(arena, 1, SIZE);
        KEEP(arena);
    }
}
