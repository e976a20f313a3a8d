/* Input that is read a byte at a time. The fix reads blocks. */
#include <fcntl.h>
#include <unistd.h>

#include "exercise.h"

int main(int argc, char **argv)
{
    char buffer[4096];
    size_t size = is_fixed(argc, argv) ? sizeof(buffer) : 1;
    int input = open("/dev/zero", O_RDONLY);
    while (another_round()) {
        for (size_t done = 0; done < 10 * sizeof(buffer); done += size) {
            CHECK(read(input, buffer, size) == (ssize_t)size); // SLOW
            compute(5 * (long)size);
        }
    }
}
