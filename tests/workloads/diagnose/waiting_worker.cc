/* The wait is in a std::thread that takes no sample, and that only a virtual call leads to. */
#include <thread>
#include <unistd.h>

#include "exercise.h"

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::thread worker([fixed] {
        while (another_wait(fixed)) {
            compute(1000);
            if (!fixed)
                usleep(50000); // SLOW
        }
    });
    worker.join();
}
