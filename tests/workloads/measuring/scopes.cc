// A scope whose name is a temporary, left by an exception; and a lambda to measure.
#include <profinj.h>
#include <stdexcept>
#include <string>

static void throws(int number)
{
    PROFINJ_SCOPE(("a name too long for the small buffer " + std::to_string(number % 2)).c_str());
    std::string reuses_the_memory(40, 'x');
    throw std::runtime_error(reuses_the_memory);
}

int main()
{
    for (int i = 0; i < 10; i++) {
        try {
            throws(i);
        } catch (const std::runtime_error &) {
        }
    }
    profinj_measure(
        "lambda", [](void *) {}, nullptr);
}
