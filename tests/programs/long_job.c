/* long_job STEPS WAY [NS [hang]]: in each step the ranks work for NS (5000) and then meet. From
 * half time on, rank 1 works nine times as long, and it prints when that was. With `hang`, rank 0
 * ends by awaiting a message that rank 1 never sends.
 *
 *     ring       they pass a message round
 *     both       they also join an allreduce
 *     wildcard   as `ring`, but they receive from any source, and without blocking */
#include "expect.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

static void work(long ns)
{
    RANKWEAVE_SPAN("work");
    struct timespec start, now;

    clock_gettime(CLOCK_MONOTONIC, &start);
    do
        clock_gettime(CLOCK_MONOTONIC, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < ns);
}

static void meet(const char *way)
{
    int value = 0, other, right = (rank + 1) % size, left = (rank + size - 1) % size;
    MPI_Request request;

    if (!strcmp(way, "wildcard")) {
        MPI_Irecv(&other, 1, MPI_INT, MPI_ANY_SOURCE, 7, MPI_COMM_WORLD, &request);
        MPI_Send(&value, 1, MPI_INT, right, 7, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        return;
    }
    MPI_Sendrecv(&value, 1, MPI_INT, right, 7, &other, 1, MPI_INT, left, 7, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    if (!strcmp(way, "both"))
        MPI_Allreduce(&value, &other, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    long steps = strtol(argv[1], NULL, 10), ns = argc > 3 ? strtol(argv[3], NULL, 10) : 5000;
    int value;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Bcast(&size, 1, MPI_INT, 0, MPI_COMM_WORLD);
    double half_time = 0, start = MPI_Wtime();
    for (long step = 0; step < steps; step++) {
        if (step == steps / 2)
            half_time = MPI_Wtime() - start;
        work(rank == 1 && step >= steps / 2 ? 9 * ns : ns);
        meet(argv[2]);
    }
    if (rank == 1) {
        printf("%f\n", half_time);
        fflush(stdout);
    }
    if (argc > 4 && rank == 0)
        MPI_Recv(&value, 1, MPI_INT, 1, 99, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
