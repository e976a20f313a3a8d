/* Many vectors that each reserve far more than they hold. */
#include <vector>

#include "exercise.h"

int main(int argc, char **argv)
{
    size_t room = is_fixed(argc, argv) ? 2000 : 2000000;
    std::vector<std::vector<int>> queues(32);
    for (std::vector<int> &queue : queues)
        queue.reserve(room); // SLOW
    while (another_round()) {
        for (std::vector<int> &queue : queues)
            queue.assign(2000, 1);
        compute(100000);
    }
}
