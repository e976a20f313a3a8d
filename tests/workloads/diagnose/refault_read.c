/* A fresh buffer for each read, so that the faults are all taken inside the system call. */
#include <fcntl.h>
#include <unistd.h>

#include "exercise.h"

enum {
    SIZE = 36 << 20
};

int main(int argc, char **argv)
{
    char *kept = is_fixed(argc, argv) ? malloc(SIZE) : NULL;
    int source = open("/dev/zero", O_RDONLY);
    /* A virtual machine may take most of the time over the first rounds' faults. */
    for (int round = 0; round < 4 || another_round(); round++) {
        char *buffer = kept ? kept : malloc(SIZE); // SLOW
        CHECK(read(source, buffer, SIZE) > 0);
        if (!kept)
            free(buffer);
    }
}
