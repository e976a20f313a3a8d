/* Lookups in a large std::map. The fix indexes a vector. */
#include <map>
#include <vector>

#include "exercise.h"

static const uint32_t KEYS = 1 << 18;

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::map<uint32_t, long> prices;
    std::vector<long> table(KEYS, 1);
    for (uint32_t key = 0; !fixed && key < KEYS; key++)
        prices.emplace_hint(prices.end(), key, key); // SITE
    for (long total = 0; another_round();) {
        for (int i = 0; i < 20000; i++) {
            uint32_t key = next_random() % KEYS;
            total += fixed ? table[key] : prices.find(key)->second; // SLOW
        }
        KEEP(total);
    }
    exit(0);
}
