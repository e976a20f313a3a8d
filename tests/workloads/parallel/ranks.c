/* ranks EXTRA: in each step, rank 1 computes 1 + EXTRA times as long as the other ranks. */
#include <stdlib.h>
#include <time.h>

/* Declared here, so that the libraries of Open MPI and MPICH are enough, without their headers. */
extern char ompi_mpi_comm_world __attribute__((weak));
#define MPICH_COMM_WORLD ((void *)0x44000000)
int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(void *world, int *rank);
int MPI_Barrier(void *world);
int MPI_Finalize(void);

static long cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

__attribute__((noinline)) static void relax(long ns)
{
    for (long start = cpu_ns(); cpu_ns() - start < ns;)
        for (volatile int i = 0; i < 100000; i++)
            continue;
}

int main(int argc, char **argv)
{
    void *world = &ompi_mpi_comm_world ? &ompi_mpi_comm_world : MPICH_COMM_WORLD;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(world, &rank);
    for (int step = 0; step < 10; step++) {
        relax(20000000L * (rank == 1 ? 1 + atoi(argv[1]) : 1));
        MPI_Barrier(world);
    }
    MPI_Finalize();
    return 0;
}
