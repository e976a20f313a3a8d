/* A grid whose every loop is short, in the wrong order, with a square root after each load. */
#include <math.h>

#include "exercise.h"

NOINLINE static double sum_across(const double *grid, int side)
{
    double sum = 0;
    for (int z = 0; z < side; z++)
        for (int y = 0; y < side; y++)
            for (int x = 0; x < side; x++)
                sum += sqrt(grid[(x * side + y) * side + z]); // SLOW
    return sum;
}

NOINLINE static double sum_along(const double *grid, int side)
{
    double sum = 0;
    for (int i = 0; i < side * side * side; i++)
        sum += sqrt(grid[i]);
    return sum;
}

int main(int argc, char **argv)
{
    bool fixed = is_fixed(argc, argv);
    int side = opaque(128);
    double *grid = malloc(sizeof(*grid) * side * side * side); // SITE
    for (int i = 0; i < side * side * side; i++)
        grid[i] = i;
    while (another_round())
        KEEP((long)(fixed ? sum_along(grid, side) : sum_across(grid, side)));
}
