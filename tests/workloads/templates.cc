// Instances of a template with long names, overloads, lambdas, and time inside a system header.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "workload.h"

namespace shapes
{
template <typename T> NOINLINE void measure(const T &)
{
    SPIN_MS(60);
}

NOINLINE void draw(int)
{
    SPIN_MS(60);
}

NOINLINE void draw(double)
{
    SPIN_MS(61);
}

static inline __attribute__((always_inline)) void hidden()
{
    SPIN_MS(60);
}

NOINLINE void sort_often()
{
    std::vector<unsigned> numbers(50000);
    FOR_CPU_MS(100)
    {
        std::generate(numbers.begin(), numbers.end(), rand);
        std::sort(numbers.begin(), numbers.end()); // sorts
    }
}
} // namespace shapes

int main()
{
    shapes::measure(std::map<std::string, std::vector<int>>());
    shapes::measure(std::map<std::string, std::vector<long>>());
    shapes::measure(1);
    shapes::draw(1);
    shapes::draw(1.0);
    shapes::hidden();
    [] { SPIN_MS(60); }(); // one lambda
    [] { SPIN_MS(61); }(); // another lambda
    shapes::sort_often();
}
