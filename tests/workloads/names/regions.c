/* A function with two OpenMP regions, and another with one. */
#include "work.h"

NOINLINE void assemble(void)
{
#pragma omp parallel num_threads(2)
    WORK(); /* first region */
#pragma omp parallel num_threads(2)
    WORK(); /* second region */
}

NOINLINE void solve(void)
{
#pragma omp parallel num_threads(2)
    WORK(); /* third region */
}

int main(void)
{
    assemble();
    solve();
    return 0;
}
