/* A reply that is never freed. */
#include "exercise.h"

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    while (another_round()) {
        char *reply = malloc(8000); // SLOW
        memset(reply, 1, 8000);
        KEEP(reply);
        compute(100000);
        if (fixed)
            free(reply);
    }
}
