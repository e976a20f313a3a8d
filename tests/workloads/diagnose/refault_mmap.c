/* An arena that is mapped and unmapped for each job. */
#include <sys/mman.h>

#include "exercise.h"

enum {
    SIZE = 1 << 20
};

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    for (char *arena = NULL; another_round();) {
        if (!arena)
            arena = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, flags, -1, 0); // SLOW
        CHECK(arena != MAP_FAILED);
        memset(arena, 1, SIZE);
        KEEP(arena);
        if (!fixed) {
            munmap(arena, SIZE);
            arena = NULL;
        }
    }
}
