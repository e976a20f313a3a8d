/* An array that grows by one element at a time. The fix doubles it. */
#include "exercise.h"

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    while (another_round()) {
        long *items = NULL;
        for (size_t count = 0, room = 0; count < 10000; count++) {
            if (count == room) {
                room = fixed ? 2 * room + 16 : room + 1;
                long *grown = realloc(items, room * sizeof(*items)); // SLOW
                CHECK(grown);
                items = grown;
            }
            items[count] = (long)count;
            KEEP(items);
        }
        free(items);
    }
}
