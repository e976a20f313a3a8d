/* A cache that never drops an entry, and is destroyed at the end. The fix bounds it. */
#include <array>
#include <unordered_map>

#include "exercise.h"

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::unordered_map<long, std::array<char, 2000>> cache;
    for (long key = 0; another_round(); key++) {
        compute(20000);
        cache[key].fill(1); // SLOW
        if (fixed)
            cache.erase(key - 1000);
    }
}
