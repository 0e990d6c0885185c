/* An MPI program that knows nothing of rankweave, in which rank 1 does extra work in one function.
 * The work is measured in CPU time, so a busy machine does not change its shares. */
#include <math.h>
#include <mpi.h>
#include <time.h>

static volatile double sink;

static double cpu_seconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static __attribute__((noinline)) void relax(void)
{
    for (double end = cpu_seconds() + 0.01; cpu_seconds() < end;)
        for (int i = 0; i < 50000; i++)
            sink = sink * 0.5 + 1;
}

static __attribute__((noinline)) void refine_mesh(void)
{
    for (double end = cpu_seconds() + 0.08; cpu_seconds() < end;)
        for (int i = 0; i < 10000; i++)
            sink = sin(sink + i);
}

int main(int argc, char **argv)
{
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0, sum = 0; step < 6; step++) {
        relax();
        if (rank == 1)
            refine_mesh();
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    return MPI_Finalize();
}
