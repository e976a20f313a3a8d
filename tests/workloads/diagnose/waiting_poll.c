/* A poll that always runs into its timeout. */
#include <poll.h>
#include <unistd.h>

#include "exercise.h"

NOINLINE static bool has_message(int input, int timeout_ms)
{
    struct pollfd wanted = {.fd = input, .events = POLLIN};
    return poll(&wanted, 1, timeout_ms) > 0; // SLOW
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    int timeout_ms = fixed ? 0 : 50;
    int ends[2];
    CHECK(pipe(ends) == 0);
    while (another_wait(fixed)) {
        CHECK(!has_message(ends[0], timeout_ms));
        compute(1000000);
    }
}
