// Functions whose names are alike. Each allocates a size of its own.
#include "workload.h"

#define ALLOCATE(bytes) KEEP(malloc(bytes))

namespace audio
{
NOINLINE void decode(int)
{
    ALLOCATE(1000);
}
} // namespace audio

namespace video
{
NOINLINE void decode(int)
{
    ALLOCATE(2000);
}

NOINLINE void decode(double)
{
    ALLOCATE(3000);
}

template <typename T> NOINLINE void scale(T)
{
    ALLOCATE(4000);
}

struct Frame {
    NOINLINE void operator()() const
    {
        ALLOCATE(5000);
    }
};
} // namespace video

namespace
{
NOINLINE void hidden()
{
    ALLOCATE(6000);
}
} // namespace

int main()
{
    audio::decode(1);
    video::decode(1);
    video::decode(1.0);
    video::scale(video::Frame());
    video::Frame()();
    hidden();
    return 0;
}
