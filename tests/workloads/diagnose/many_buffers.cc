/* Takes many buffers in each step through an inlined wrapper. No one of them costs much. */
#include <malloc.h>

#include "exercise.h"

enum {
    VALUES = 1 << 17,
    BUFFERS = 24,
};

template <typename T> static inline __attribute__((always_inline)) T *Allocate(size_t count)
{
    return static_cast<T *>(malloc(count * sizeof(T)));
}

static NOINLINE void step()
{
    double *buffers[BUFFERS] = {
        Allocate<double>(VALUES), // buffer 1
        Allocate<double>(VALUES), // buffer 2
        Allocate<double>(VALUES), // buffer 3
        Allocate<double>(VALUES), // buffer 4
        Allocate<double>(VALUES), // buffer 5
        Allocate<double>(VALUES), // buffer 6
        Allocate<double>(VALUES), // buffer 7
        Allocate<double>(VALUES), // buffer 8
        Allocate<double>(VALUES), // buffer 9
        Allocate<double>(VALUES), // buffer 10
        Allocate<double>(VALUES), // buffer 11
        Allocate<double>(VALUES), // buffer 12
        Allocate<double>(VALUES), // buffer 13
        Allocate<double>(VALUES), // buffer 14
        Allocate<double>(VALUES), // buffer 15
        Allocate<double>(VALUES), // buffer 16
        Allocate<double>(VALUES), // buffer 17
        Allocate<double>(VALUES), // buffer 18
        Allocate<double>(VALUES), // buffer 19
        Allocate<double>(VALUES), // buffer 20
        Allocate<double>(VALUES), // buffer 21
        Allocate<double>(VALUES), // buffer 22
        Allocate<double>(VALUES), // buffer 23
        Allocate<double>(VALUES), // buffer 24
    };
    for (double *buffer : buffers) {
        memset(buffer, 1, VALUES * sizeof(double));
        KEEP(buffer);
        free(buffer);
    }
}

int main(int argc, char **argv)
{
    is_fixed(argc, argv);
    CHECK(mallopt(M_MMAP_THRESHOLD, VALUES) == 1);
    while (another_round()) {
        step();
    }
}
