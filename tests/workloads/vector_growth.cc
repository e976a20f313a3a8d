// Allocates through each form of `new`, and through the standard library.
#include <new>
#include <vector>

#include "workload.h"

NOINLINE void with_new()
{
    KEEP(new char[1000]);
    KEEP(new (std::nothrow) char[2000]);
    KEEP(new (std::align_val_t(64)) char[4096]);
}

NOINLINE void with_vector()
{
    std::vector<char> bytes(50000); // vector line
    KEEP(bytes.data());
}

int main()
{
    with_new();
    with_vector();
    return 0;
}
