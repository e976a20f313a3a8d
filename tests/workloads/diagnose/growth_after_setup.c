/* A leak that begins once the program has set itself up, in the first third of its run. */
#include "exercise.h"

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    while (clock_ns(CLOCK_PROCESS_CPUTIME_ID) < 150000000)
        compute(100000);
    while (another_round()) {
        char *reply = malloc(8000); // SLOW
        memset(reply, 1, 8000);
        KEEP(reply);
        compute(100000);
        if (fixed)
            free(reply);
    }
}
