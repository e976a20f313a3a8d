/* A matrix of small rows, made anew for each step. The heap shrinks and grows with it. */
#include <vector>

#include "exercise.h"

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    std::vector<std::vector<double>> matrix(3000);
    while (another_round()) {
        for (auto &row : matrix)
            row.assign(1000, 1.0); // SLOW
        KEEP(matrix.data());
        for (size_t i = 0; !fixed && i < matrix.size(); i++)
            matrix[i] = std::vector<double>();
    }
}
