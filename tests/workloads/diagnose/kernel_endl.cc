/* A stream that is flushed after every line. */
#include <fstream>

#include "exercise.h"

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::ofstream log("log.txt");
    while (another_round()) {
        for (int i = 0; i < 5000; i++) {
            compute(60);
            if (fixed)
                log << i << '\n';
            else
                log << i << std::endl; // SLOW
        }
        log.seekp(0);
    }
}
