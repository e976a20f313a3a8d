/* A pause after each step. */
#include <unistd.h>

#include "exercise.h"

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    while (another_round_by(CLOCK_MONOTONIC)) {
        compute(1000000);
        if (!fixed)
            usleep(20000); // SLOW
    }
}
