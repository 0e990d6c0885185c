/* usage: hybrid SCENE  Each rank prints the time that its four threads worked, and its time outside
 * MPI. */
#include "measured.h"

#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static int64_t mpi_ns;

static void meet(void)
{
    int64_t start_ns = now_ns();

    MPI_Barrier(MPI_COMM_WORLD);
    mpi_ns += now_ns() - start_ns;
}

static void *spin(void *unused)
{
    struct timespec used;

    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    while (used.tv_sec == 0 && used.tv_nsec < 150000000);
    return unused;
}

static __attribute__((noinline)) void uneven(void)
{
#pragma omp parallel num_threads(4) /* uneven */
    work(omp_get_thread_num() == 3 ? 30 : 10);
}

static void step(const char *scene, int rank)
{
    if (strcmp(scene, "serial") == 0) {
        work(25);
#pragma omp parallel num_threads(4)
        work(5);
        meet();
    } else if (strcmp(scene, "uneven") == 0) {
        uneven();
        meet();
    } else if (strcmp(scene, "slow_rank") == 0) {
#pragma omp parallel num_threads(4)
        {
            work(rank == 1 ? 40 : 10);
#pragma omp barrier
#pragma omp master
            meet();
#pragma omp barrier
        }
    } else {
        work(10);
        meet();
    }
}

int main(int argc, char **argv)
{
    int rank, level;
    pthread_t other;

    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int64_t start_ns = now_ns();
    if (strcmp(argv[1], "pthread") == 0) {
        pthread_create(&other, NULL, spin, NULL);
        pthread_join(other, NULL);
    } else {
        for (int i = 0; i < 12; i++)
            step(argv[1], rank);
    }
    printf("%lld %lld\n", (long long)worked_ns, (long long)(now_ns() - start_ns - mpi_ns));
    MPI_Finalize();
    return 0;
}
