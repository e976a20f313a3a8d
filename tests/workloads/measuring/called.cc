// Calls C++ functions whose names hold commas, each a different number of times.
#include "workload.h"

namespace shapes
{
template <typename A, typename B> NOINLINE A convert(B value)
{
    KEEP(value);
    return static_cast<A>(value);
}

NOINLINE void area(int width, int height)
{
    KEEP(width * height);
}

NOINLINE void area(int side)
{
    KEEP(side * side);
}

// libc has one too.
NOINLINE void rand()
{
    KEEP(0);
}
} // namespace shapes

int main()
{
    shapes::rand();
    for (int i = 0; i < 100; i++) {
        shapes::area(i, i);
        if (i < 20)
            shapes::area(i);
        if (i < 3)
            shapes::convert<long, int>(i);
        if (i < 7)
            shapes::convert<int, long>(i);
    }
}
