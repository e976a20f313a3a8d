/* Rank R works for 100 * (R + 1) ms. */
#include "workload.h"

NOINLINE void solve(int rank)
{
    SPIN_MS(100 * (rank + 1));
}

int main(void)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    rank = rank ? rank : getenv("PMI_RANK");
    solve(atoi(rank ? rank : getenv("SLURM_PROCID")));
    return 0;
}
