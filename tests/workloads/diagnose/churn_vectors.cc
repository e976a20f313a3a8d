/* A small vector that is built up and dropped for each point. The fix clears one. */
#include <vector>

#include "exercise.h"

NOINLINE static void find_neighbours(int point, std::vector<int> &found)
{
    for (int i = 0; i < 12; i++)
        found.push_back(point + i); // SLOW
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::vector<int> kept;
    while (another_round()) {
        for (int point = 0; point < 20000; point++) {
            std::vector<int> fresh;
            kept.clear();
            find_neighbours(point, fixed ? kept : fresh);
        }
    }
}
