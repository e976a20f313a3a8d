/* A table that is sized for the worst case. */
#include "exercise.h"

enum {
    USED = 1 << 18
};

int main(int argc, char **argv)
{
    size_t room = is_fixed(argc, argv) ? USED : 256 * USED;
    long *counts = calloc(room, sizeof(*counts)); // SLOW
    while (another_round()) {
        for (int i = 0; i < 100000; i++)
            counts[next_random() % USED]++;
        KEEP(counts);
    }
    free(counts);
}
