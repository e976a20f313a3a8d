/* A matrix product in the textbook order, on static arrays of a size that the compiler knows. */
#include "exercise.h"

enum {
    N = 1024,
    BAND = 8,
};

static double left[BAND][N], right[N][N], product[BAND][N];

NOINLINE static void multiply_ijk(void)
{
    for (int i = 0; i < BAND; i++) {
        for (int j = 0; j < N; j++) {
            double sum = 0;
            for (int k = 0; k < N; k++)
                sum += left[i][k] * right[k][j]; // SLOW
            product[i][j] = sum;
        }
    }
}

NOINLINE static void multiply_ikj(void)
{
    memset(product, 0, sizeof(product));
    for (int i = 0; i < BAND; i++)
        for (int k = 0; k < N; k++)
            for (int j = 0; j < N; j++)
                product[i][j] += left[i][k] * right[k][j];
}

int main(int argc, char **argv)
{
    void (*multiply)(void) = is_fixed(argc, argv) ? multiply_ikj : multiply_ijk;
    for (int i = 0; i < N * N; i++)
        right[i / N][i % N] = left[i / N % BAND][i % N] = i % 7;
    while (another_round()) {
        multiply();
        KEEP(product);
    }
}
