/* Usage: dgemm MS. Multiplies matrices with OpenBLAS, whose kernels have no unwind tables. */
#include <cblas.h>

#include "workload.h"

enum {
    SIDE = 96
};

static NOINLINE void multiply(void)
{
    static double a[SIDE * SIDE], c[SIDE * SIDE];
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, a, SIDE, a, SIDE, 0,
                c, SIDE);
    KEEP(c);
}

int main(int count, char **arguments)
{
    CHECK(count == 2);
    FOR_CPU_MS(atoi(arguments[1]))
    multiply();
    return 0;
}
