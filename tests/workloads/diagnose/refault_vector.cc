/* A scratch vector that is made anew for each frame. perf blames memset. */
#include <vector>

#include "exercise.h"

static const size_t SIZE = 10 << 20;

NOINLINE static float render(std::vector<float> &scratch)
{
    for (size_t i = 0; i < 100000; i++)
        scratch[i] += float(i);
    return scratch[7];
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::vector<float> kept;
    while (another_round()) {
        if (fixed) {
            kept.assign(SIZE, 0);
            KEEP(render(kept));
        } else {
            std::vector<float> scratch(SIZE); // SLOW
            KEEP(render(scratch));
        }
    }
}
