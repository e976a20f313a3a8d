/* A matrix product in OpenBLAS, whose packing routines do step through memory. */
#include <cblas.h>

#include "exercise.h"

int main(void)
{
    const int side = 1000;
    size_t count = (size_t)side * side;
    double *matrices = malloc(3 * count * sizeof(*matrices));
    for (size_t i = 0; i < 3 * count; i++)
        matrices[i] = (double)(i % 7);
    while (another_round())
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, side, side, side, 1, matrices, side,
                    matrices + count, side, 0, matrices + 2 * count, side);
    free(matrices);
}
