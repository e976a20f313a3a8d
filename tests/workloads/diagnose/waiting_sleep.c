/* A pause after each step. */
#include <unistd.h>

#include "exercise.h"

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    while (another_wait(fixed)) {
        compute(1000000);
        if (!fixed)
            usleep(50000); // SLOW
    }
}
