/* Column sums of a vector of vectors: each step goes to another block. */
#include <vector>

#include "exercise.h"

using Table = std::vector<std::vector<int>>;

NOINLINE static void sum_by_columns(const Table &table, std::vector<long> &sums)
{
    for (size_t column = 0; column < sums.size(); column++) {
        long sum = 0;
        for (size_t row = 0; row < table.size(); row++)
            sum += table[row][column]; // SLOW
        sums[column] = sum;
    }
}

NOINLINE static void sum_by_rows(const Table &table, std::vector<long> &sums)
{
    sums.assign(sums.size(), 0);
    for (const std::vector<int> &row : table)
        for (size_t column = 0; column < sums.size(); column++)
            sums[column] += row[column];
}

int main(int argc, char **argv)
{
    auto sum = is_fixed(argc, argv) ? sum_by_rows : sum_by_columns;
    Table table(8000, std::vector<int>(1020, 1)); // SITE
    std::vector<long> sums(1020);
    while (another_round())
        sum(table, sums);
}
