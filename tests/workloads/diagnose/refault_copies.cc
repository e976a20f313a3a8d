/* Temporaries of a few megabytes, for which the heap is trimmed and grown again and again. */
#include <vector>

#include "exercise.h"

using Signal = std::vector<double>;

NOINLINE static void halve(Signal &signal)
{
    for (double &value : signal)
        value *= 0.5;
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    const Signal input(400000, 1.0);
    std::vector<Signal> stages(4);
    while (another_round()) {
        for (Signal &stage : stages) {
            stage = input; // SLOW
            halve(stage);
        }
        if (!fixed)
            stages = std::vector<Signal>(4);
    }
}
