/* One function fills a tree and then walks it: two loops that chase, with a finding each. */
#include <set>
#include <vector>

#include "exercise.h"

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::set<uint32_t> values;
    std::vector<uint32_t> flat(300000);
    for (uint32_t &value : flat)
        value = next_random();
    while (!fixed && clock_ns(CLOCK_PROCESS_CPUTIME_ID) < 600000000)
        for (int i = 0; i < 100000; i++)
            values.insert(flat[next_random() % flat.size()]); // SITE // SLOW
    for (long sum = 0; another_round();) {
        for (uint32_t value : values) // SLOW
            sum += value;             // SLOW
        for (size_t i = 0; fixed && i < flat.size(); i++)
            sum += flat[i];
        KEEP(sum);
    }
    exit(0);
}
