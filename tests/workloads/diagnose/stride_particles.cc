/* Two fields of a large struct, in a vector. The fix keeps those fields apart. */
#include <vector>

#include "exercise.h"

struct Particle {
    double position;
    double speed;
    char name[112];
    double history[16];
};

struct Motion {
    double position;
    double speed;
};

template <typename Item> static void simulate()
{
    std::vector<Item> items(opaque(300000)); // SITE
    while (another_round()) {
        for (Item &item : items)
            item.position += item.speed * 0.01; // SLOW
        KEEP(items.data());
    }
}

int main(int argc, char **argv)
{
    if (is_fixed(argc, argv))
        simulate<Motion>();
    else
        simulate<Particle>();
}
