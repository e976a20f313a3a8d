/* A std::list that was filled at random places. The fix is a vector. */
#include <list>
#include <numeric>
#include <vector>

#include "exercise.h"

template <typename Container> NOINLINE static long total(const Container &values)
{
    return std::accumulate(values.begin(), values.end(), 0L); // SLOW
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::list<long> values;
    std::vector<std::list<long>::iterator> places(4096, values.end());
    for (long i = 0; !fixed && i < 600000; i++) {
        auto &place = places[next_random() % places.size()];
        place = values.insert(place, i); // SITE
    }
    std::vector<long> flat(fixed ? 600000 : 0, 1);
    while (another_round())
        KEEP(fixed ? total(flat) : total(values));
    exit(0);
}
