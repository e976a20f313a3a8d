/* A walk through a std::multiset, whose steps are taken inside libstdc++. */
#include <set>
#include <vector>

#include "exercise.h"

template <typename Container> NOINLINE static long total(const Container &values)
{
    long sum = 0;
    for (uint32_t value : values) // SLOW
        sum += value;             // SLOW
    return sum;
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::multiset<uint32_t> values;
    std::vector<uint32_t> flat;
    for (int i = 0; i < 200000; i++) {
        if (fixed)
            flat.push_back(next_random() % 512);
        else
            values.insert(next_random() % 512); // SITE
    }
    while (another_round())
        KEEP(fixed ? total(flat) : total(values));
    exit(0);
}
