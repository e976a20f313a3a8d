/* The second unit of pieces.c. */
#include "workload.h"

static NOINLINE void twin(void)
{
    SPIN_MS(101);
}

void run_other_twin(void)
{
    twin();
    KEEP(0);
}
