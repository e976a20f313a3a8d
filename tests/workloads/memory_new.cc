// Every form of new and delete, and a vector whose pages are touched inside the standard library.
#include <iostream>
#include <new>
#include <vector>

#include "memory_cases.h"

static constexpr std::align_val_t wide{256};

SITE(plain, operator new(2001))
SITE(array, operator new[](2002))
SITE(plain_nothrow, operator new(2003, std::nothrow))
SITE(array_nothrow, operator new[](2004, std::nothrow))
SITE(plain_aligned, operator new(256 * 9, wide))
SITE(array_aligned, operator new[](256 * 10, wide))
SITE(plain_aligned_nothrow, operator new(256 * 11, wide, std::nothrow))
SITE(array_aligned_nothrow, operator new[](256 * 12, wide, std::nothrow))

// Each site allocates three blocks, and two of them are deleted.
static void forms()
{
    operator delete(plain());
    operator delete(plain(), 2001);
    operator delete[](array());
    operator delete[](array(), 2002);
    operator delete(plain_aligned(), wide);
    operator delete(plain_aligned(), 256 * 9, wide);
    operator delete[](array_aligned(), wide);
    operator delete[](array_aligned(), 256 * 10, wide);
    for (int i = 0; i < 2; i++) {
        operator delete(plain_nothrow(), std::nothrow);
        operator delete[](array_nothrow(), std::nothrow);
        operator delete(plain_aligned_nothrow(), wide, std::nothrow);
        operator delete[](array_aligned_nothrow(), wide, std::nothrow);
    }
    for (auto site : {plain, array, plain_nothrow, array_nothrow, plain_aligned, array_aligned,
                      plain_aligned_nothrow, array_aligned_nothrow})
        site();
}

static void streams()
{
    std::ios::sync_with_stdio(false);
    std::cout << "printed 1\n";
}

static NOINLINE void fill_vector()
{
    std::vector<double> values(16 * MIB); // the vector
    KEEP(values.data());
}

int main(int argc, char **argv)
{
    static const memory_case cases[] = {
        {"forms", forms}, {"streams", streams}, {"vector", fill_vector}, {}};
    return run_case(cases, argc, argv);
}
