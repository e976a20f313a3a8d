/* A shuffled vector of pointers to objects. The fix leaves it in the order of allocation. */
#include <memory>
#include <vector>

#include "exercise.h"

struct Shape {
    double width = 1;
    double height = 2;
    char name[8] = {};
};

NOINLINE static double area(const std::vector<std::unique_ptr<Shape>> &shapes)
{
    double sum = 0;
    for (const auto &shape : shapes)
        sum += shape->width * shape->height; // SLOW
    return sum;
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::vector<std::unique_ptr<Shape>> shapes(1500000);
    for (size_t i = 0; i < shapes.size(); i++) {
        shapes[i] = std::make_unique<Shape>(); // SITE
        std::swap(shapes[i], shapes[fixed ? i : next_random() % (i + 1)]);
    }
    while (another_round())
        KEEP(area(shapes));
    exit(0);
}
