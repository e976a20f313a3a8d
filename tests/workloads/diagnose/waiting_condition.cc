/* A timed wait on a condition that nobody signals. */
#include <chrono>
#include <condition_variable>
#include <mutex>

#include "exercise.h"

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::mutex mutex;
    std::condition_variable ready;
    while (another_wait(fixed)) {
        std::unique_lock<std::mutex> lock(mutex);
        if (!fixed)
            ready.wait_for(lock, std::chrono::milliseconds(50)); // SLOW
        compute(1000000);
    }
}
